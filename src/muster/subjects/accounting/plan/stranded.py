"""Pending jobs from before accounting have no account, and Slurm 24.11 does not start those once it enforces.

Slurm has already tied each to its user's default association, and ignores an update that names the same one. So the
jobs pass through another account, in which none can start.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from muster.plan import operations
from muster.plan.context import PlanContext
from muster.plan.model import Operation, Step
from muster.slurm.version import SlurmVersion
from muster.subjects.accounting.plan import commands
from muster.subjects.accounting.plan.changes import Change
from muster.subjects.accounting.plan.database import JobAssociation
from muster.subjects.accounting.plan.records import Fields, Key, Records

TRANSIT_ACCOUNT = "muster-passage"
_FROM = SlurmVersion(23, 2)
"""22.05 starts them as they are."""
_BATCH = 1000


def stranded_jobs(context: PlanContext, associations: Sequence[JobAssociation]) -> dict[str, list[JobAssociation]]:
    """By user."""
    pending = {job.id for job in context.known_jobs if job.state == "PENDING"}
    found: dict[str, list[JobAssociation]] = defaultdict(list)
    for association in associations:
        if association.account in ("", TRANSIT_ACCOUNT) and association.job in pending:
            found[association.user].append(association)
    return dict(found) if found and context.facts.version >= _FROM else {}


def transit_records(users: Sequence[str]) -> dict[Key, Fields]:
    members: dict[Key, Fields] = {Key("member", user, TRANSIT_ACCOUNT): {"GrpJobs": "0"} for user in users}
    return {Key("account", TRANSIT_ACCOUNT): {"Parent": "root"}, **members}


def _move(associations: Sequence[JobAssociation], account: str) -> Iterator[Operation]:
    jobs = sorted({association.job.partition("_[")[0] for association in associations})
    for start in range(0, len(jobs), _BATCH):
        yield operations.run(
            *("scontrol", "update", f"JobId={','.join(jobs[start : start + _BATCH])}", f"Account={account}"),
            doing=f"give jobs the account {account}",
            harmless="no longer pending|Invalid job id|already finished",
            outdated="Invalid account",
        )


def moves(cluster: str, jobs: dict[str, list[JobAssociation]], live: Records) -> list[Change]:
    changes = []
    adding = [
        commands.add(cluster, key, fields) for key, fields in transit_records(list(jobs)).items() if key not in live
    ]
    for user, associations in jobs.items():
        account = live.get(Key("user", user), {}).get("DefaultAccount", "")
        step = Step("change-jobs", user, f"pending jobs from before accounting get the account {account}".strip())
        new = [association for association in associations if not association.account]
        changes.append(Change(step, [*adding, *_move(new, TRANSIT_ACCOUNT), *_move(associations, account)]))
        adding = []
    return changes
