"""What the database must hold now: what is declared, and what jobs still need."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from muster.subjects.accounting.plan.database import JobAssociation
from muster.subjects.accounting.plan.declared import PLAIN_NAME
from muster.subjects.accounting.plan.records import CLOSED, Fields, Key, Records, lineage, name_list

GUESTS = "muster-guests"
"""The account of those who had jobs, and no account, when enforcement began."""
BUILT_IN = frozenset({Key("qos", "normal"), Key("member", "root", "root")})
"""Slurm's own records, which are never deleted."""

ManagedFields = Mapping[Key, Collection[str]]
"""The records that Muster applied, each with the fields that it set."""


@dataclass(frozen=True)
class Usage:
    jobs: Mapping[Key, Sequence[JobAssociation]]
    """The jobs that depend on each record."""

    @classmethod
    def of(cls, associations: Sequence[JobAssociation], records: Records) -> "Usage":
        accounts: dict[str, list[str]] = defaultdict(list)
        for key in records:
            if key.kind == "member":
                accounts[key.name].append(key.account)
        jobs: dict[Key, list[JobAssociation]] = defaultdict(list)
        for association in associations:
            user = association.user
            keys = {Key("qos", association.qos)}
            for account in [association.account] if association.account else accounts[user]:
                keys |= {Key("member", user, account), *lineage(records, account)}
            for key in keys:
                jobs[key].append(association)
        return cls(dict(jobs))

    def qos(self, key: Key) -> set[str]:
        return {association.qos for association in self.jobs.get(key, ())} - {""}


def guests(associations: Sequence[JobAssociation], known: Records) -> tuple[dict[Key, Fields], list[str]]:
    """Closed associations for the jobs that would have none, and the jobs whose account cannot have one."""
    members = {key.name for key in known if key.kind == "member"} | {"root"}
    records: dict[Key, Fields] = {}
    unstorable = []
    for association in associations:
        user = association.user
        member = Key("member", user, association.account or GUESTS)
        if member in known or (not association.account and user in members):
            continue
        if not (PLAIN_NAME.fullmatch(member.account) and PLAIN_NAME.fullmatch(user)):
            unstorable.append(association.job)
            continue
        if Key("account", member.account) not in known and member.account != "root":
            records[Key("account", member.account)] = {"Parent": "root"}
        records[member] = CLOSED
    return records, unstorable


def leaving(live: Records, managed: ManagedFields, wanted: Records) -> list[Key]:
    """The records to delete once nothing needs them. A user goes with the last membership, and `normal` never."""
    return [key for key in managed if key in live and key not in wanted and key.kind != "user" and key not in BUILT_IN]


def as_they_are(keys: Collection[Key], live: Records, managed: ManagedFields) -> dict[Key, Fields]:
    return {key: {name: value for name, value in live[key].items() if name in managed[key]} for key in keys}


def keeping_qos(target: Records, live: Records, managed: ManagedFields, usage: Usage) -> dict[Key, Fields]:
    """Slurm holds a pending job whose QOS is taken from its association, so each keeps those that its jobs use."""
    kept: dict[Key, Fields] = {}
    for key, fields in target.items():
        allowed = set(fields.get("QOS", "").split(",")) - {""}
        if not allowed and key.kind in ("account", "member"):
            above = (target.get(step, {}).get("QOS") for step in lineage(target, key.account or key.name))
            inherited = set(next(filter(None, above), "normal").split(","))
            if "QOS" in managed.get(key, ()) and key in live and usage.qos(key) - inherited:
                allowed = inherited
        kept[key] = {**fields, "QOS": name_list(allowed | usage.qos(key))} if allowed else fields
    return kept


def new_defaults(target: Records, live: Records, going: Collection[Key]) -> dict[Key, Fields]:
    """A user whose default account is on its way out gets one that stays."""
    gone = set(going)
    staying: dict[str, str] = {}
    for key in (*target, *live):
        if key.kind == "member" and key not in gone:
            staying.setdefault(key.name, key.account)
    defaults: dict[Key, Fields] = {}
    for key in going:
        user = Key("user", key.name)
        if key.kind == "member" and key.name in staying and live.get(user, {}).get("DefaultAccount") == key.account:
            defaults[user] = {"DefaultAccount": staying[key.name], **target.get(user, {})}
    return defaults
