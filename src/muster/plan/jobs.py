"""Jobs that are in the way: finding them, and moving or ending them where the admin asked for that."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

from muster.plan import operations
from muster.plan.model import ALWAYS, OnController, Operation, Pending, Phase, Plan, Step, Work
from muster.plan.observed import Job
from muster.plan.options import Options
from muster.text import job_list

_SHOWN = 12
_CANCEL_SECONDS = 180
_TOO_LATE = "no longer pending|already finished|already completing|Invalid job id"
# Where a job has no association, as without accounting, slurmctld answers a move with whatever errno its worker thread
# last had, and then clears it. So each of its threads (64 by default) can refuse once for no reason.
_MOVE_TRIES = 100
_LONGEST_WAIT = 600
"""Then the site is looked at again, as more than the end of a job can clear the way."""


class JobIndex:
    def __init__(self, jobs: Iterable[Job]) -> None:
        self.by_queue: dict[str, list[Job]] = defaultdict(list)
        self.by_node: dict[str, list[Job]] = defaultdict(list)
        """Those that run on it or name it."""
        for job in jobs:
            for queue in job.queues:
                self.by_queue[queue].append(job)
            for node in {*job.nodes, *job.named}:
                self.by_node[node].append(job)


def listed(ids: Sequence[str]) -> str:
    return job_list(ids, _SHOWN)


def new_queues(job: Job, options: Options, leaving: Collection[str]) -> tuple[str, ...]:
    """Where a job belongs after --move-jobs and --force. Forcing one of its queues does not cost it the others."""
    if job.state != "PENDING":
        return job.queues
    moved = tuple(dict.fromkeys(options.move_jobs.get(queue, queue) for queue in job.queues))
    return tuple(queue for queue in moved if queue not in leaving or queue not in options.force) or moved


def is_forced(job: Job, options: Options) -> bool:
    return all(queue in options.force for queue in job.queues)


def _address(job: Job) -> str:
    """squeue shows an array's limit of tasks at a time, which no other command takes."""
    return re.sub(r"%\d+", "", job.id)


def move_work(moves: Iterable[tuple[Job, tuple[str, ...]]]) -> Iterator[Work]:
    by_route: dict[tuple[str, str], list[Job]] = defaultdict(list)
    for job, queues in moves:
        by_route[",".join(job.queues), ",".join(queues)].append(job)
    for (old, new), jobs in by_route.items():
        updates = tuple(
            operations.run(
                *("scontrol", "update", f"JobId={_address(job)}", f"Partition={new}"),
                doing=f"move job {job.id} to {new}",
                harmless=_TOO_LATE,
                tries=_MOVE_TRIES,
            )
            for job in jobs
        )
        step = Step("move-jobs", old, f"{listed([job.id for job in jobs])} to {new}")
        yield Work(Phase.AFTER_SLURM, (step,), (OnController(updates),), ("slurm",))


def cancel_work(jobs: Sequence[Job], phase: Phase) -> Iterator[Work]:
    if jobs:
        ids = [job.id for job in jobs]
        queues = ",".join(sorted({queue for job in jobs for queue in job.queues}))
        cancel: Operation = operations.run("scancel", *map(_address, jobs), doing="end jobs", harmless=_TOO_LATE)
        step = Step("cancel-jobs", queues, f"--force ends {listed(ids)}", removes=True)
        yield Work(phase, (step,), (OnController((cancel, operations.wait([ids], _CANCEL_SECONDS))),), ("slurm",))


def wait_work(plan: Plan, seconds: float) -> Iterator[Work]:
    waiting = [pending for pending in plan.pending if pending.jobs]
    if waiting and seconds > 0:
        wait = operations.wait((pending.jobs for pending in waiting), min(seconds, _LONGEST_WAIT))
        yield Work(Phase.WAIT, (wait_step(waiting),), (OnController((wait,)),), ALWAYS)


def wait_step(waiting: Iterable[Pending]) -> Step:
    return Step("wait", ", ".join(pending.target for pending in waiting), "until the jobs in the way have ended")
