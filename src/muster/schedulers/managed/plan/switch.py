"""Put a set of Slurm's files in place, have the daemons follow in the right order, and verify the cluster."""

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from muster.plan.context import HostClass, PlanContext
from muster.plan.drains import Drains
from muster.plan.drift import drift, follows_changed_file, found_file
from muster.plan.hosts import merge_steps
from muster.plan.model import NO_ROLE, HostTask, OnController, OnHosts, Operation, Stage, Step
from muster.plan.observed import hosts_in
from muster.plan.state import hardware_to_dict, save_state
from muster.render.layout import SLURM_FILES_ROLE, cached_copy
from muster.schedulers.managed.plan import standby
from muster.schedulers.managed.plan.kept_queues import keeps_live_partitions
from muster.schedulers.managed.plan.local_copies import REPLACING, files_on
from muster.schedulers.managed.render.placement import SlurmFiles
from muster.schedulers.managed.safety import keys, saved_state, settings
from muster.slurm.costs import Cost
from muster.slurm.editing import redefined
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig
from muster.slurm.times import format_slurm_time, parse_duration
from muster.slurm.version import SlurmVersion

_UNHEARD = frozenset({"INVALID_REG", "NOT_RESPONDING"})
_NEEDS_ALL_STATE = SlurmVersion(25, 5)
"""From this release slurmctld does not start again without state files that a new one writes only after five minutes,
or for a reconfigure."""


@cache
def _slurmd_task(action: str, fatal: bool) -> HostTask:
    """One object for thousands of nodes."""
    return HostTask(None, {"slurmd": action}, fatal)


class _Slurmd(NamedTuple):
    hosts: HostClass
    why_restart: str
    """Empty if it may go on running."""


@dataclass(frozen=True)
class Switch:
    context: PlanContext
    old: SlurmFiles
    new: SlurmFiles
    config: SlurmConfig
    """What `new` says."""
    cost: Cost
    why: str
    """The cause of that cost."""
    prepare: Sequence[Operation] = ()
    """Before any file is written."""
    guard: Sequence[Operation] = ()
    """The look for jobs: after `prepare`, and again just before the controller takes the files."""
    follow_up: Sequence[Operation] = ()
    """Once the daemons have the files, and before the cluster is verified."""
    resume: Sequence[str] = ()
    """Nodes to put back in service once they have registered, unless the drain is the admin's."""
    nodes_affected: bool = False
    """More than queues changed, so a slurmd may not survive reading the files."""
    hosts_current: bool = False
    """Take it that an earlier switch has brought every host to `old`."""
    going: Collection[str] = ()
    """Nodes that the next switch deletes. A slurmd that cannot start there must not stand in the way of that."""

    @cached_property
    def _writes(self) -> list[tuple[HostClass, list[Step]]]:
        """The hosts that get files, with how theirs differ."""
        classes = self.context.host_classes
        if self.hosts_current:
            return [(hosts, []) for hosts in classes if files_on(hosts, self.new) != files_on(hosts, self.old)]
        found = ((hosts, drift(SLURM_FILES_ROLE, files_on(hosts, self.new), hosts.view)) for hosts in classes)
        return [(hosts, steps) for hosts, steps in found if steps]

    @cached_property
    def _slurmds(self) -> dict[str, _Slurmd]:
        """Of each node that this run can reach."""
        found = {}
        for hosts in self.context.host_classes:
            reason = self._why_restart(hosts)
            for name in hosts.names:
                if name in self.config.nodes and (name not in self.going or hosts.view.is_active("slurmd")):
                    found[name] = _Slurmd(hosts, reason or self._health_problem(name))
        return found

    def _restarts_slurmd(self, name: str) -> bool:
        return name in self._slurmds and bool(self._slurmds[name].why_restart)

    def _why_restart(self, hosts: HostClass) -> str:
        view, host = hosts.view, hosts.host
        if self.cost >= Cost.RESTART_ALL:
            return self.why
        if self.hosts_current:
            return ""
        if not view.is_active("slurmd"):
            return "is not running"
        if "slurmd" in view.pending_restarts or follows_changed_file(hosts, "slurmd"):
            return "its files have changed"
        known = {file.digest for files in (self.old, self.new) for file in files.whole.files}
        copies = [found_file(file, view) for file in self.new.on(host).files]
        # A rollback may be to a site that was not configless.
        if host.configless and "enable_configless" in self.config.settings.get("SlurmctldParameters", "").lower():
            copies = list(filter(None, [view.reply["paths"].get(cached_copy(host.cluster))]))
        return "may have read other files" if any(copy.get("digest") not in known for copy in copies) else ""

    @cached_property
    def unhealthy(self) -> dict[str, str]:
        """Nodes that failed verification before this switch. They get one restart, and cause no rollback."""
        live, reachable = self.context.live, self.context.reachable
        nodes = live.nodes.items() if live else ()
        found = {name: node.problem for name, node in nodes if node.problem and name in reachable}
        return {name: problem for name, problem in found.items() if name not in self._worked_before_kill}

    @cached_property
    def _worked_before_kill(self) -> frozenset[str]:
        """What ails these now may be the doing of a killed run's files, so they have to work under the new ones."""
        state = self.context.state
        is_retry = state.applied and self.new.texts != state.applied and not self.context.rollback_to
        return frozenset(hosts_in(state.attempt.working) if state.attempt and is_retry else ())

    def _has_worked(self, name: str) -> bool:
        is_well = self._slurmds[name].hosts.view.is_active("slurmd") and name not in self.unhealthy
        return (is_well or name in self._worked_before_kill) and self._holders.get(name) != "other"

    @cached_property
    def _holders(self) -> Mapping[str, str]:
        return Drains(self.context).holders

    def _attempt(self, served: bool) -> dict[str, object]:
        earlier = self.context.state.attempt
        working = earlier.working if earlier else self._working
        return {"cost": self.cost.name, "served": served, "working": working}

    @cached_property
    def _working(self) -> str:
        return fold(filter(self._has_worked, self._slurmds))

    @cached_property
    def _restarted(self) -> frozenset[str]:
        return frozenset(name for step in self.context.done if step.target == "slurmd" for name in step.hosts)

    def _health_problem(self, name: str) -> str:
        return "" if self.hosts_current or name in self._restarted else self.unhealthy.get(name, "")

    @cached_property
    def backups(self) -> tuple[str, ...]:
        """The backup controllers that stay stopped for the whole switch, and are started at its end."""
        written = {hosts.host.name for hosts, _ in self._writes}
        return tuple(name for name in standby.backups(self.context) if self.cost or name in written)

    def steps(self) -> tuple[Step, ...]:
        return merge_steps([*self._file_steps(), *self._controller_steps(), *self._slurmd_steps()])

    def _file_steps(self) -> Iterator[tuple[Step, Sequence[str]]]:
        """A file that changes gets one step and one diff, from the running text, whatever each host has now."""
        was = {file.path: file.data.decode() for file in self.old.whole.files}
        changed = {file.path: file.data.decode() for file in self.new.whole.files if file not in self.old.whole.files}
        for hosts, steps in self._writes:
            for step in steps:
                if step.action != "write-file" or step.target not in changed:
                    yield step, hosts.names
            for path in (file.path for file in files_on(hosts, self.new).files if file.path in changed):
                why = "differs" if path in was else "is missing"
                yield Step("write-file", path, why, before=was.get(path, ""), after=changed[path]), hosts.names

    def _controller_steps(self) -> Iterator[tuple[Step, Sequence[str]]]:
        context = self.context
        if self.cost and not self.hosts_current:
            yield from ((step, [context.cluster.controller]) for step in saved_state.move(context, self.config).steps)
        if self.cost is Cost.RECONFIGURE:
            yield Step("reconfigure", "slurmctld", self.why), [context.cluster.controller]
        elif self.cost:
            yield Step("restart" if context.live else "start", "slurmctld", self.why), [context.cluster.controller]
        if self.backups:
            action = "restart" if self.hosts_current or standby.running_backups(context) else "start"
            yield Step(action, "slurmctld", "the backup follows the primary"), self.backups

    def _slurmd_steps(self) -> Iterator[tuple[Step, Sequence[str]]]:
        alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, (hosts, reason) in self._slurmds.items():
            if reason:
                what = ("restart", reason) if hosts.view.is_active("slurmd") else ("start", "is not running")
                alike[what].append(name)
        for (action, reason), names in alike.items():
            yield Step(action, "slurmd", reason), names

    def stages(self) -> Iterator[Stage]:
        context = self.context
        # Only a stopped controller lets no job in while the files change to something that would end it.
        last_look = settings.last_look(context, self.config)
        stops = self.cost is Cost.ENDS_JOBS or bool(last_look and self.cost is Cost.RESTART_ALL)
        guard, move = (*self.guard, *last_look), saved_state.move(context, self.config)
        stop = [{"op": "stop"}] if stops else []
        yield OnController((*move.check, *self._begin(), *self.prepare, *guard, *stop))
        yield standby.stop(self.backups)
        yield OnController(move.carry)
        yield self._write_stage()
        served = save_state(attempt=self._attempt(served=True))
        slurmds_first = self.cost >= Cost.RESTART_ALL and context.running is not None
        if slurmds_first:
            # Every slurmd knows a new node before the controller uses it. The controller stays up meanwhile,
            # because a job's srun fails if it finds none for ten seconds.
            yield self._slurmd_stage(configless=(False,))
            yield OnController((*(() if stops else guard), {"op": "restart"}, served))
        elif self.cost >= Cost.RESTART_CONTROLLER:
            follow = [{"op": "reconfigure"}] if context.running or context.facts.version >= _NEEDS_ALL_STATE else []
            yield OnController((*guard, {"op": "restart"}, served, *follow))
        elif self.cost:
            yield OnController((*guard, {"op": "reconfigure"}, served))
        yield self._slurmd_stage(configless=(True,) if slurmds_first else (True, False))
        yield OnController(tuple(self._finish()))
        yield standby.start(self.backups)

    def _begin(self) -> Iterator[Operation]:
        state = self.context.state
        if self.new.texts != self.old.texts:
            own = {name: text for name, text in self.new.texts.items() if not name.startswith("/")}
            yield {"op": "check_files", "texts": own}
        if self.cost:
            # A cluster that Muster takes over has a last good configuration too.
            applied = state.applied or ({} if state.attempt else self.old.texts)
            served = bool(state.attempt and state.attempt.served)
            yield save_state(attempt=self._attempt(served), applied=applied)

    def _write_stage(self) -> Stage:
        tasks = {}
        for hosts, _ in self._writes:
            files = files_on(hosts, self.new)
            stays, restarts = (HostTask(files, {**REPLACING, "pending_restarts": units}) for units in ([], ["slurmd"]))
            tasks.update({name: restarts if self._restarts_slurmd(name) else stays for name in hosts.names})
        return OnHosts(SLURM_FILES_ROLE, tasks)

    def _slurmd_stage(self, configless: tuple[bool, ...]) -> Stage:
        """For the nodes that are configless, or are not, or both. A slurmd that ran and now fails fails the switch."""
        tasks, differs = {}, self.new.texts != self.old.texts or bool(self._worked_before_kill)
        alone = {names[0] for names in self._redefined_while_drained if len(names) == 1}
        for name, (hosts, reason) in self._slurmds.items():
            if hosts.host.configless in configless and (reason or self.nodes_affected):
                has_to_work = self._has_worked(name) or name in alone
                is_fatal = differs and has_to_work
                action = "restart" if reason else "check"
                tasks[name] = self._follow_task if is_fatal and not reason else _slurmd_task(action, is_fatal)
        return OnHosts(NO_ROLE, tasks)

    @cached_property
    def _follow_task(self) -> HostTask:
        served = {posixpath.basename(file.path): file.digest for file in self.new.whole.files}
        return HostTask(None, {"slurmd": "follow", "served": served}, fatal=True)

    def _finish(self) -> Iterator[Operation]:
        context = self.context
        yield from self.follow_up
        yield {
            "op": "verify",
            "partitions": {name: self._shown(queue.options) for name, queue in self.config.partitions.items()},
            "nodes": [name for name in self._slurmds if name not in self.unhealthy],
            "recovering": [name for name in self.unhealthy if self._restarts_slurmd(name)],
            "resume": list(self.resume),
            "drained": self._redefined_while_drained,
        }
        yield from keys.first_record(context)
        known = {**context.state.hardware, **({} if context.rollback_to else context.facts.hardware)}
        hardware = hardware_to_dict({name: found for name, found in known.items() if name in self.config.nodes})
        yield {**save_state(attempt=None, applied=self.new.texts, hardware=hardware), "snapshot": True}

    @cached_property
    def _redefined_while_drained(self) -> list[list[str]]:
        """Groups with the same change and no node in service to try it on. Of each, those that Slurm accepts now."""
        live, running = self.context.live, self.context.running
        if not (live and running and "other" in self._holders.values()) or self.context.rollback_to:
            return []

        def is_well(name: str) -> bool:
            is_up = name in self._slurmds and self._slurmds[name].hosts.view.is_active("slurmd")
            return is_up and live.nodes[name].states.isdisjoint(_UNHEARD)

        groups = redefined(running, self.config).values()
        out = (names for names in groups if all(self._holders.get(name) == "other" for name in names))
        return [well for names in out if (well := list(filter(is_well, names)))]

    def _shown(self, options: Mapping[str, str]) -> dict[str, str]:
        """What scontrol must show for a partition."""
        if keeps_live_partitions(self.config):
            return {}
        shown = {key: options[key].upper() for key in ("State", "Default") if key in options}
        if "MaxTime" in options:
            shown["MaxTime"] = format_slurm_time(parse_duration(options["MaxTime"]))
        return shown
