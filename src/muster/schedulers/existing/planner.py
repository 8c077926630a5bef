"""Close queues, change arrays, have the generator rewrite Slurm's files, and close the queues again."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from muster.clouds.cyclecloud.arrays import IS_DEFAULT, cluster_name, section
from muster.clouds.cyclecloud.plan.state import KEY
from muster.clouds.cyclecloud.plan.survey import Survey
from muster.clouds.cyclecloud.status import Status, Unknown
from muster.errors import MusterError
from muster.plan.consent import Removal, mass_removal_refusals
from muster.plan.context import PlanContext
from muster.plan.jobs import listed, wait_step
from muster.plan.model import ALWAYS, Pending, Phase, Plan, Stage, Step, Work
from muster.plan.observed import Observed
from muster.plan.options import Options
from muster.render.facts import Facts
from muster.schedulers.existing import lock
from muster.schedulers.existing.queues import Queues
from muster.schedulers.existing.reading import Reading, Stored, read_scheduler
from muster.schedulers.existing.scripts import Command, stage
from muster.site.model import Cluster

_TAGS = ("slurm", "cloud", "cyclecloud")
_LONGEST_WAIT = 300


def plan(context: PlanContext) -> Plan:
    cluster, observed, options = context.cluster, context.observed, context.options
    if options.playbook == "destroy":
        return Plan(notes=(f"with scheduler: existing, there is nothing for {options.playbook} to do",))
    if options.playbook not in ("site", "plan", "reconcile", "status"):
        return Plan(
            errors=(f"{options.playbook} needs Muster's own controller, and this cluster has scheduler: existing",)
        )
    try:
        scheduler, status = _readings(cluster, observed, options)
    except MusterError as error:
        return Plan(errors=(str(error),))
    array_state = scheduler.stored.array_state.of(cluster)
    planner = _Planner(
        Survey(cluster, Facts(observations=observed.observations), options, status, array_state), scheduler
    )
    return Plan(report=planner.report()) if options.playbook == "status" else planner.plan()


def _readings(cluster: Cluster, observed: Observed, options: Options) -> tuple[Reading, Status]:
    host, status = cluster.controller, observed.observations[KEY]
    if options.move_jobs:
        raise MusterError("--move-jobs is not for scheduler: existing; move them with `scontrol update job`")
    if observed.shell_output is None:
        raise MusterError(f"nothing can be done without the scheduler, {host}: {observed.lost.get(host, 'no reply')}")
    lock.check(observed.shell_output, host)
    if isinstance(status, Unknown):
        raise MusterError(f"{status.reason}. Nothing is changed while the node arrays are unknown")
    if not status.exists or not status.started:
        lacks = "has not started the" if status.exists else "has no"
        remedy = "scheduler: existing needs one that runs, named by cyclecloud.cluster"
        raise MusterError(f"CycleCloud {lacks} cluster {cluster_name(cluster)}; {remedy}")
    return read_scheduler(observed.shell_output, host), status


class _Planner:
    def __init__(self, survey: Survey, scheduler: Reading) -> None:
        self.survey, self.scheduler, self.queues = survey, scheduler, Queues(survey, scheduler)
        self.states = scheduler.states
        waiting = self.queues.pending
        self.changes = [change for change in survey.changes if change.wanted.name not in waiting]
        self.removable = [array for array in survey.stale if array.name not in waiting]
        going = {*(array.partition for array in self.removable), *set(self.queues.orphans).difference(waiting)}
        self.deletable = [name for name in self.queues.leaving if name in going]
        was = scheduler.stored
        # A queue that was closed for a change stays so until the generator has made that change.
        still = (name for name in was.closed if was.regenerate and name in self.states)
        self.stored = Stored(survey.remembered(), tuple(sorted({*still, *self.queues.states})), was.regenerate)

    def plan(self) -> Plan:
        changes = [*self._imports(), *self._removals()]
        regenerates = bool(changes or self.stored.regenerate or self._missing)
        work = [*self._closing(), *self._cancelling(), *changes]
        pending = list(self.queues.pending.values())
        errors = list(self.survey.errors())
        if regenerates and (endangered := list(self._endangered())):
            pending += endangered
        elif regenerates:
            work.append(self._regeneration())
        if regenerates and not self.scheduler.generator:
            host = self.survey.cluster.controller
            errors.append(f"{host} has no program to regenerate Slurm's files; name it as cyclecloud.generator")
        work += self._waiting(pending)
        return Plan(
            tuple(work), tuple(pending), tuple(self._refusals()), tuple(errors), notes=tuple(self.survey.notes())
        )

    def _shell(self, *commands: Command) -> Stage:
        return stage(self.survey.cluster, self.survey.options.run_id, commands)

    def _refusals(self) -> Iterator[str]:
        yield from self.survey.refusals()
        live = self.states.keys()
        queues = Removal("queues", live, live - self.queues.leaving, self.scheduler.stored.closed)
        yield from mass_removal_refusals((queues, self.survey.array_removal), self.survey.options)
        foreign = [name for name in self.queues.orphans if name not in self.scheduler.stored.closed]
        if foreign and not self.survey.options.adopt:
            yield (
                f"no node array and no file defines the queue {', '.join(foreign)}, so regenerating Slurm's "
                "files would end it. Put it in slurm.conf, or pass --adopt to have it drained and deleted"
            )

    @cached_property
    def _default(self) -> list[Command]:
        """A closed queue that is the default would turn away every job that names none."""
        names = [array.queue.name for array in self.survey.declared.values() if array.stated[IS_DEFAULT]]
        return [("update", name, "Default=YES") for name in names if name in self.states and self.queues.leaving]

    def _closing(self) -> Iterator[Work]:
        wanted, was = self.queues.states, self.scheduler.stored
        steps, commands = [], []
        for name, state in self.states.items():
            if wanted.get(name, state) != state:
                leaves = name in self.queues.leaving
                reason = "is not declared, so it takes no new job" if leaves else "is closed until its change is made"
                steps.append(Step("drain-queue", name, reason, removes=leaves))
                commands.append(("update", name, f"State={wanted[name]}"))
            elif name in was.closed and name not in self.stored.closed and state != "UP":
                steps.append(Step("change-queue", name, "no longer needs to be closed"))
                commands.append(("update", name, "State=UP"))
        if steps or self.stored != was:
            own = self.survey.record_steps() if self.survey.foreign or not steps else []
            during = replace(self.stored, closed=tuple(sorted({*was.closed, *self.stored.closed})))
            script = self._shell(_remember(during), *commands, *self._default, _remember(self.stored))
            yield Work(Phase.BEFORE_SLURM, (*own, *steps), (script,), _TAGS)

    def _cancelling(self) -> Iterator[Work]:
        if jobs := self.queues.forced:
            ids, queues = [job.id for job in jobs], sorted({queue for job in jobs for queue in job.queues})
            step = Step("cancel-jobs", ",".join(queues), f"--force ends {listed(ids)}", removes=True)
            script = self._shell(("cancel", *ids))
            yield Work(Phase.SLURM, (step,), (script,), _TAGS)

    def _imports(self) -> Iterator[Work]:
        steps, imports = self.survey.import_work(self.changes, "queue")
        if not steps:
            return
        found = [disturbance for change in self.changes if (disturbance := self.queues.disturbance(change))]
        held = {each.queue: each.state or "DOWN" for each in found if self.states[each.queue] == "UP"}
        stored = replace(self.stored, closed=tuple(sorted({*self.stored.closed, *held})), regenerate=True)
        # Close first and look for jobs second.
        commands: list[Command] = [("update", name, f"State={state}") for name, state in held.items()]
        for each in found:
            commands.append(("expect_no_jobs", each.queue) if each.nodes is None else ("expect_idle", *each.nodes))
        after = replace(stored, array_state=self.survey.remembered(self.changes))
        stages = self._shell(_remember(stored), *commands), *imports, self._shell(_remember(after))
        yield Work(Phase.AFTER_SLURM, tuple(steps), stages, _TAGS)

    def _removals(self) -> Iterator[Work]:
        if not (self.removable or self.deletable):
            return
        steps, removal = self.survey.removal(self.removable)
        deletions = [
            Step("delete-queue", name, "is not declared, and is empty", removes=True) for name in self.deletable
        ]
        stored = replace(self.stored, regenerate=True)
        closed = tuple(name for name in stored.closed if name not in self.deletable)
        after = Stored(stored.array_state.without([array.name for array in self.removable]), closed, regenerate=True)
        running = [node.name for array in self.removable for node in array.running]
        first = self._shell(
            _remember(stored), *(("delete", name) for name in self.deletable), ("expect_idle", *running)
        )
        stages = first, *([removal] if self.removable else []), self._shell(_remember(after))
        yield Work(Phase.DELETE, (*deletions, *steps), stages, _TAGS)

    @cached_property
    def _missing(self) -> list[str]:
        """Declared queues that the generator would write, and Slurm lacks."""
        arrays = (array for key, array in self.survey.status.arrays.items() if key in self.survey.declared)
        return [array.partition for array in arrays if array.capacity and array.partition not in self.states]

    def _endangered(self) -> Iterator[Pending]:
        for name in self.queues.loose:
            if jobs := self.queues.unforced(self.queues.jobs(name)):
                yield Pending("Slurm's files", jobs, f"regenerating them would end the jobs of the queue {name}")

    def _regeneration(self) -> Work:
        """The generator reopens every queue, those that an admin closed too."""
        command = section(self.survey.cluster).generator or (self.scheduler.generator, "scale")
        ours = self.scheduler.stored.closed
        by_admin = {name: state for name, state in self.states.items() if state != "UP" and name not in ours}
        closed = {name: state for name, state in self.queues.states.items() if name not in self.deletable}
        script = self._shell(
            *(("expect_no_jobs", name) for name in self.queues.loose),
            _remember(replace(self.stored, regenerate=True)),
            ("regenerate", *command),
            *(("update", name, f"State={state}") for name, state in (by_admin | closed).items()),
            *self._default,
            ("expect_regenerated", *self._missing),
            _remember(replace(self.stored, closed=tuple(sorted(closed)), regenerate=False)),
        )
        again = f", after which {', '.join(closed)} is closed again" if closed else ""
        steps = (
            Step("regenerate", "Slurm's files", f"`{' '.join(command)}` writes them from the live node arrays"),
            Step("restart", "slurmctld", f"by the generator{again}"),
        )
        return Work(Phase.AFTER_DELETE, steps, (script,), _TAGS)

    def _waiting(self, pending: list[Pending]) -> Iterator[Work]:
        waiting, seconds = [each for each in pending if each.jobs], self.survey.options.wait
        if waiting and seconds > 0:
            limit = str(max(1, round(min(seconds, _LONGEST_WAIT))))
            script = self._shell(("await", limit, *(" ".join(each.jobs) for each in waiting)))
            yield Work(Phase.WAIT, (wait_step(waiting),), (script,), ALWAYS)

    def report(self) -> dict[str, object]:
        queues = []
        for name, shown in self.scheduler.partitions.items():
            waiting = sum(job.state == "PENDING" for job in self.queues.jobs(name))
            counts = {"running": len(self.queues.jobs(name)) - waiting, "pending": waiting}
            about = {"name": name, "state": self.states[name], "default": shown.get("Default") == "YES"}
            queues.append({**about, "nodes": int(shown["TotalNodes"]), **counts})
        begun = (name for name in self.queues.leaving if name in self.scheduler.stored.closed)
        removals = [{"kind": "queue", "target": name, "jobs": [j.id for j in self.queues.jobs(name)]} for name in begun]
        return {"name": self.survey.cluster.name, "queues": queues, "removals": removals}


def _remember(stored: Stored) -> Command:
    return "remember", stored.text()
