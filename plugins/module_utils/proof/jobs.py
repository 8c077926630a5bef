"""Test jobs: one through srun and one through sbatch on each chosen node, followed to the end of their epilogs."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import time
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures import wait as wait_for
from itertools import product
from typing import Any, NamedTuple

from .. import slurm_output
from ..process import HostError, attempt, error_text
from ..slurm import QUERIES, Slurm
from . import reservation

_AT_ONCE = 16
_POLL_SECONDS = 0.1
_RENEW_SECONDS = 10
_QUICK_JOB_SECONDS = 1
"""Where a job takes longer, one more to wake the scheduler would save nothing."""
_BUSY_SECONDS = 5
"""For a node with users' jobs. The scheduler looks at a new batch job within three."""
_IDLE_SECONDS = 90
"""For a node that is idle and reserved. With SchedulerParameters=defer, the scheduler runs once a minute."""
_RUN_SECONDS = 180
_NOT_YET = ("None", "Priority", "Resources", "BeginTime", "Reservation", "Cleaning", "Prolog")
_BY_RULE = re.compile(
    r"permission denied|not permitted|invalid (account|qos|wckey|user)|violates|limit|not available \(|is busy|are busy"
    r"|node count spec|temporarily|reservation|Requested partition configuration|Preempts:",
    re.IGNORECASE,
)
"""A refusal of this job by the site's rules or its load, which says nothing about other jobs."""
_CANNOT_LOAD = re.compile(r"srun: fatal: |Couldn't load specified plugin|cannot create \S+ context")
"""No rule and no filter says this."""
_FITS_NO_NODE = re.compile("Memory specification can not be satisfied|Requested node configuration is not available")
_MARK = "muster-test-ran"
# A card that the job was not given fails with EPERM. Any other error comes from behind Slurm's fence.
_SEES_GPU = """
for card in /dev/nvidia[0-9]* /dev/dri/renderD*; do
    [ -e "$card" ] || continue
    seen=yes
    case $( (: < "$card") 2>&1) in (*"not permitted"*) ;; (*) usable=yes ;; esac
done
[ "$seen" = "$usable" ] || { echo "the job may open none of the node's GPUs" >&2; exit 1; }
"""


class _Failed(Exception):
    pass


class _NotRun(Exception):
    pass


class _Listed(NamedTuple):
    id: str
    state: str
    reason: str
    node: str


def _exists(user: str) -> bool:
    return not attempt(["id", "--", user]).returncode


def run(
    slurm: Slurm, targets: list[dict[str, Any]], users: list[str], fatal: bool = True, **settings: Any
) -> list[dict[str, Any]]:
    """The findings for each target. If a job fails and that is `fatal`, raises HostError."""
    reserved_for, known = reservation.users(slurm), [user for user in users if _exists(user)]
    tests = [_Test(slurm, reserved_for, users=known or ["root"], **target, **settings) for target in targets]
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        running = [pool.submit(test.findings) for test in tests]
        while wait_for(running, _RENEW_SECONDS).not_done:
            reservation.extend(slurm, 3 * _RENEW_SECONDS)
    findings = [finding for test in running for finding in test.result()]
    if fatal and (failed := failure(findings)):
        raise HostError(failed)
    return findings if known else [*findings, {"warning": f"there is no user {users[0]}, so root ran the test jobs"}]


def failure(findings: list[dict[str, Any]]) -> str:
    return "\n".join(
        f"the test job on {item['node']} failed: {item['failed']}" for item in findings if "failed" in item
    )


def check_queues(slurm: Slurm, queues: list[str]) -> None:
    """Raises HostError if a job that asks for nothing would fit no node of a queue. No job runs."""

    def misfit(queue: str, *options: str) -> re.Match[str] | None:
        job = f"--partition={queue}", "--time=1", "--chdir=/", *options, "--wrap", "true"
        return _FITS_NO_NODE.search(slurm.attempt("sbatch", "--test-only", *job).stderr)

    def refusal(queue: str) -> str:
        # Slurm has the same words for nodes that are reserved or drained. Then the smallest job fits none either.
        found = misfit(queue) and not misfit(queue, "--mem=1") and misfit(queue)
        return f"no node of the queue {queue} can run a job with the queue's defaults: {found[0]}" if found else ""

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        if refusals := list(filter(None, pool.map(refusal, queues))):
            raise HostError("\n".join(refusals))


class _Test:
    def __init__(
        self,
        slurm: Slurm,
        reserved_for: list[str],
        node: str,
        queues: list[str],
        gpu: bool,
        has_room: bool,
        boot_seconds: int,
        own_queues: list[str],
        users: list[str],
        options: list[str],
        batch: bool,
        filtered: bool,
        holds_fewer_jobs: bool,
    ) -> None:
        """`filtered`: a script of the admin's sees each job, and may refuse it in words of its own.

        `holds_fewer_jobs`: the change lowers MaxJobCount or leaves fewer ids, so a full table of jobs is its fault.
        """
        self._slurm, self._reserved_for = slurm, reserved_for
        self._node, self._queues, self._gpu, self._has_room = node, queues, gpu, has_room
        self._boot_seconds, self._users, self._options = boot_seconds, users, options
        self._batch, self._filtered, self._holds_fewer_jobs = batch, filtered, holds_fewer_jobs
        self._own_queues, self._queue_used = own_queues, ""
        self._earlier: set[str] = set()

    def findings(self) -> list[dict[str, Any]]:
        found = [self._finding()]
        for queue in [queue for queue in self._own_queues if queue != self._queue_used] if "user" in found[0] else ():
            self._queues = [queue]
            own = self._finding()
            found.append(own | {key: f"in {queue}, {own[key]}" for key in ("not_run", "failed") if key in own})
            if "failed" in own:
                break
        return found

    def _finding(self) -> dict[str, Any]:
        before = self._node_now()
        if before["states"] & slurm_output.OUT_OF_SERVICE:
            return {"node": self._node, "not_run": "it is out of service"}
        try:
            return {"node": self._node, **self._try_twice("IDLE" in before["states"])}
        except _NotRun as why:
            return {"node": self._node, "not_run": str(why)}
        except _Failed as why:
            return {"node": self._node, "failed": "; ".join(dict.fromkeys(filter(None, [self._drained(), str(why)])))}

    def _try_twice(self, idle: bool) -> dict[str, Any]:
        """Slurm can lose a launch while a slurmd restarts, so a failure that left no mark gets a second try."""
        try:
            return self._try(idle)
        except _Failed:
            if self._drained():
                raise
        return self._try(idle)

    def _try(self, idle: bool) -> dict[str, Any]:
        try:
            return self._jobs(idle, self._gpu)
        except _NotRun:
            if not self._gpu or not self._has_room:
                raise
        return self._jobs(idle, gpu=False)

    def _node_now(self) -> dict[str, Any]:
        shown = self._slurm.attempt("scontrol", "--all", "--oneliner", "show", "node", self._node).stdout
        node = slurm_output.nodes(shown).get(self._node, {"states": (), "reason": ""})
        return {**node, "states": set(node["states"])}

    def _drained(self) -> str:
        node = self._node_now()
        return f"it left the node drained ({node['reason']})" if node["states"] & slurm_output.OUT_OF_SERVICE else ""

    def _as(self, user: str, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        runuser = next(filter(os.path.exists, ("/usr/sbin/runuser", "/sbin/runuser")), "/usr/sbin/runuser")
        return self._slurm.attempt(runuser, "--user", user, "--", f"{self._slurm.prefix}/bin/{program}", *arguments)

    def _accepted(self, idle: bool, gpu: bool) -> tuple[str, list[str]]:
        """The first user and queue that Slurm would take the job from, without preempting another."""
        own = ["--chdir=/", "--time=1", "--nodes=1", "--ntasks=1"]
        own += [f"--nodelist={self._node}", *(["--gres=gpu:1"] if gpu else [])]
        refusals = []
        # A node whose memory Slurm does not count has 1 MB.
        for memory, user, queue in product([[]] if idle else [["--mem=100"], []], self._users, self._queues):
            reserved = [f"--reservation={reservation.NAME}"] if user in self._reserved_for else []
            name = f"--job-name={reservation.NAME}"
            options = [*own, *memory, *reserved, f"--partition={queue}", *self._options, name]
            answer = self._as(user, "srun", "--test-only", *options, "true")
            if not answer.returncode and "Preempts:" not in answer.stderr:
                self._queue_used = queue
                return user, options
            refusals.append(error_text(answer).replace("\n", "; "))
            if _CANNOT_LOAD.search(answer.stderr) and answer.returncode and "allocation failure" not in answer.stderr:
                raise _Failed(refusals[-1])
        self._expect_room_for_a_job(" ".join(refusals))
        broken = [said for said in refusals if not _BY_RULE.search(said)]
        if broken and len(broken) == len(refusals) and not self._filtered:
            raise _Failed(f"Slurm refuses it: {broken[0]}")
        raise _NotRun(f"Slurm refuses the test job: {refusals[0]}" if refusals else "it is in no open queue")

    def _expect_room_for_a_job(self, refusal: str) -> None:
        if self._holds_fewer_jobs and re.search("temporarily|MaxJobCount", refusal):
            limits = "MaxJobCount or the ids from FirstJobId to MaxJobId"
            raise _Failed(f"Slurm takes no new job, as it remembers more than {limits} allow, ended ones included")

    def _may_preempt(self) -> bool:
        shown = self._slurm.attempt(*QUERIES["config"]).stdout
        return not re.search(r"(?m)^PreemptType += (preempt/none|\(null\))", shown)

    def _jobs(self, idle: bool, gpu: bool) -> dict[str, Any]:
        if self._batch and not idle and self._may_preempt():
            # Slurm has only said that one job preempts nobody, so the second is asked about once the first has ended.
            self._launch(idle, gpu, sbatch=False)
            return self._launch(idle, gpu, srun=False)
        return self._launch(idle, gpu, sbatch=self._batch)

    def _launch(self, idle: bool, gpu: bool, sbatch: bool = True, srun: bool = True) -> dict[str, Any]:
        user, options = self._accepted(idle, gpu)
        if not self._has_room:
            raise _NotRun("it is full")
        self._earlier |= {job.id for job in self._listed(user)}
        task = ["/bin/sh", "-c", f"{_SEES_GPU if gpu else ''}echo {_MARK}"]
        if sbatch:
            # A configless node has no file where this host has one.
            script = f'[ -e "$SLURM_CONF" ] || unset SLURM_CONF\n{self._slurm.prefix}/bin/srun {shlex.join(task)}'
            submitted = self._as(user, "sbatch", *options, "--no-requeue", "--output=/dev/null", "--wrap", script)
            if submitted.returncode:
                self._expect_room_for_a_job(submitted.stderr)
                raise (_NotRun if _BY_RULE.search(submitted.stderr) else _Failed)(f"sbatch: {error_text(submitted)}")
        reserved = user in self._reserved_for
        with ThreadPoolExecutor(1) as pool:
            step = pool.submit(self._as, user, "srun", *options, *task) if srun else None
            try:
                if sbatch and reserved and step and wait_for([step], _QUICK_JOB_SECONDS).done:
                    self._wake_scheduler(user, options)
                jobs = self._follow(user, step, sure=idle and reserved)
            finally:
                self._cancel(user, step)
        self._judge(step.result() if step else None, jobs)
        return {"user": user, "gpu": gpu, "batch": self._batch}

    def _wake_scheduler(self, user: str, options: list[str]) -> None:
        """A batch job waits up to batch_sched_delay, but the scheduler runs at once when a node reports a job's end.

        A node without an epilog does that only if it had a step to stop. If this job is refused, the other just waits.
        """
        if sorted(job.state for job in self._listed(user)) in (["COMPLETED", "PENDING"], ["COMPLETING", "PENDING"]):
            step = shlex.join([f"{self._slurm.prefix}/bin/srun", "/bin/sh", "-c", "echo; exec sleep 1"])
            own = "--immediate", f"--job-name={reservation.NAME}-wake"
            self._as(user, "salloc", *options, *own, "/bin/sh", "-c", f"{{ {step} & }} | read started")

    def _listed(self, user: str) -> list[_Listed]:
        filters = "--states=all", f"--user={user}", f"--name={reservation.NAME}"
        shown = self._slurm.attempt("squeue", "--all", "--noheader", *filters, "--format=%i|%T|%r|%n").stdout
        rows = (line.split("|") for line in shown.splitlines())
        jobs = (_Listed(*row) for row in rows if len(row) == len(_Listed._fields))
        return [job for job in jobs if job.node == self._node and job.id not in self._earlier]

    def _follow(self, user: str, srun: Future[Any] | None, sure: bool) -> list[_Listed]:
        """Until both have ended. `sure`: nothing but a fault can keep them from starting."""
        moved = started = time.monotonic()
        failed_at = 0.0
        while True:
            done = not srun or srun.done()
            has_failed, jobs = bool(done and srun and srun.result().returncode), self._listed(user)
            left = [job for job in jobs if job.state not in slurm_output.ENDED]
            waiting = bool(left) and all(job.state == "PENDING" for job in left)
            if done and (not left or (waiting and has_failed)):
                return jobs
            now = time.monotonic()
            moved = moved if waiting else now
            failed_at = failed_at or (now if has_failed else 0)
            # On a node that is broken, a job may never get to its end.
            if failed_at and now - failed_at > _BUSY_SECONDS:
                return jobs
            if now - started > _BUSY_SECONDS and (drained := self._drained()):
                raise _Failed(drained)
            if waiting and now - moved > _BUSY_SECONDS:
                if not sure or left[0].reason not in _NOT_YET:
                    raise _NotRun(f"the test job would have to wait ({left[0].reason})")
                if now - moved > _IDLE_SECONDS:
                    raise _Failed(f"it does not start, though the node is idle ({left[0].reason})")
            if now - started > _RUN_SECONDS + self._boot_seconds:
                raise _Failed(f"it is still {left[0].state if left else 'unsubmitted'} after {now - started:.0f} s")
            time.sleep(_POLL_SECONDS if now - started < _BUSY_SECONDS else 1)

    def _cancel(self, user: str, srun: Future[Any] | None) -> None:
        if left := [job.id for job in self._listed(user) if job.state not in slurm_output.ENDED]:
            self._slurm.attempt("scancel", *left)
        wait_for([srun] if srun else [], _RENEW_SECONDS)

    def _judge(self, srun: subprocess.CompletedProcess[str] | None, jobs: list[_Listed]) -> None:
        if srun and (srun.returncode or _MARK not in srun.stdout):
            raise _Failed(
                error_text(srun).replace("\n", "; ") if srun.stderr or srun.returncode else "srun printed nothing"
            )
        if not (srun or jobs):
            raise _Failed("Slurm does not list the job that sbatch submitted")
        if unfinished := [job for job in jobs if job.state != "COMPLETED"]:
            raise _Failed(f"job {unfinished[0].id} ended as {unfinished[0].state} ({unfinished[0].reason})")
        if drained := self._drained():
            raise _Failed(drained)
