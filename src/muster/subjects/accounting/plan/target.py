"""What the database must hold now: what is declared, and what jobs still need."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from muster.subjects.accounting.plan.declared import PLAIN_NAME
from muster.subjects.accounting.plan.ledger import Charge
from muster.subjects.accounting.plan.records import CLOSED, Fields, Key, Records, lineage, name_list

GUESTS = "muster-guests"
"""The account of those who had jobs, and no account, when enforcement began."""

InCharge = Mapping[Key, Collection[str]]
"""The records that Muster applied, each with the fields that it set."""


@dataclass(frozen=True)
class Usage:
    jobs: Mapping[Key, Sequence[Charge]]
    """The jobs that depend on each record."""

    @classmethod
    def of(cls, charges: Sequence[Charge], records: Records) -> "Usage":
        accounts: dict[str, list[str]] = defaultdict(list)
        for key in records:
            if key.kind == "member":
                accounts[key.name].append(key.account)
        jobs: dict[Key, list[Charge]] = defaultdict(list)
        for charge in charges:
            user = charge.user
            keys = {Key("qos", charge.qos)}
            for account in [charge.account] if charge.account else accounts[user]:
                keys |= {Key("member", user, account), *lineage(records, account)}
            for key in keys:
                jobs[key].append(charge)
        return cls(dict(jobs))

    def qos(self, key: Key) -> set[str]:
        return {charge.qos for charge in self.jobs.get(key, ())} - {""}


def guests(charges: Sequence[Charge], known: Records) -> tuple[dict[Key, Fields], list[str]]:
    """Closed associations for the jobs that would have none, and the jobs whose account cannot have one."""
    members = {key.name for key in known if key.kind == "member"} | {"root"}
    records: dict[Key, Fields] = {}
    unstorable = []
    for charge in charges:
        user = charge.user
        member = Key("member", user, charge.account or GUESTS)
        if member in known or (not charge.account and user in members):
            continue
        if not (PLAIN_NAME.fullmatch(member.account) and PLAIN_NAME.fullmatch(user)):
            unstorable.append(charge.job)
            continue
        if Key("account", member.account) not in known and member.account != "root":
            records[Key("account", member.account)] = {"Parent": "root"}
        records[member] = CLOSED
    return records, unstorable


def leaving(live: Records, in_charge: InCharge, wanted: Records) -> list[Key]:
    """The records to delete once nothing needs them. A user goes with the last membership, and `normal` never."""
    own = {Key("qos", "normal"), Key("member", "root", "root")}
    return [key for key in in_charge if key in live and key not in wanted and key.kind != "user" and key not in own]


def as_they_are(keys: Collection[Key], live: Records, in_charge: InCharge) -> dict[Key, Fields]:
    return {key: {name: value for name, value in live[key].items() if name in in_charge[key]} for key in keys}


def keeping_qos(target: Records, live: Records, in_charge: InCharge, usage: Usage) -> dict[Key, Fields]:
    """Slurm holds a pending job whose QOS is taken from its association, so each keeps those that its jobs use."""
    kept: dict[Key, Fields] = {}
    for key, fields in target.items():
        allowed = set(fields.get("QOS", "").split(",")) - {""}
        if not allowed and key.kind in ("account", "member"):
            above = (target.get(step, {}).get("QOS") for step in lineage(target, key.account or key.name))
            inherited = set(next(filter(None, above), "normal").split(","))
            if "QOS" in in_charge.get(key, ()) and key in live and usage.qos(key) - inherited:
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
