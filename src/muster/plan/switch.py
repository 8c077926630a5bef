"""Put a set of Slurm's files in place, have the daemons follow in the right order, and verify the cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from muster.plan import standby
from muster.plan.drift import drift, found_file
from muster.plan.hosts import merge_steps
from muster.plan.local_copies import REPLACING, files_on
from muster.plan.model import HostTask, OnController, OnHosts, Operation, Stage, Step
from muster.plan.situation import HostClass, Situation
from muster.plan.state import hardware_wire
from muster.render.roles import slurm_config
from muster.render.roles.slurm_config import SlurmFiles
from muster.slurm.costs import Cost
from muster.slurm.model import SlurmConfig
from muster.slurm.times import format_slurm_time, parse_duration


@dataclass(frozen=True)
class Switch:
    situation: Situation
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
    """Then, and again just before the controller takes the files."""
    resume: Sequence[str] = ()
    nodes_affected: bool = False
    """More than queues changed, so a slurmd may not survive reading the files."""
    hosts_current: bool = False
    """Take it that an earlier switch has brought every host to `old`."""

    @cached_property
    def _writes(self) -> list[tuple[HostClass, list[Step]]]:
        if self.hosts_current:
            classes = self.situation.host_classes
            return [(hosts, []) for hosts in classes if files_on(hosts, self.new) != files_on(hosts, self.old)]
        found = ((h, drift(slurm_config.NAME, files_on(h, self.new), h.view)) for h in self.situation.host_classes)
        return [(hosts, steps) for hosts, steps in found if steps]

    @cached_property
    def _slurmds(self) -> dict[str, tuple[HostClass, str]]:
        """Each node that this run can reach, with the reason to restart its slurmd, if there is one."""
        found = {}
        for hosts in self.situation.host_classes:
            reason = self.why if self.cost >= Cost.RESTART_ALL else "" if self.hosts_current else self._behind(hosts)
            for name in hosts.names:
                if name in self.config.nodes:
                    found[name] = hosts, reason or self._sickness(name)
        return found

    def _behind(self, hosts: HostClass) -> str:
        view, host = hosts.view, hosts.host
        if not view.is_active("slurmd"):
            return "is not running"
        if "slurmd" in view.owed or follows_changed_file(hosts, "slurmd"):
            return "its files have changed"
        known = {file.digest for files in (self.old, self.new) for file in files.whole.files}
        copies = [found_file(file, view) for file in self.new.on(host).files]
        if host.configless:
            copies = list(filter(None, [view.reply["paths"].get(slurm_config.cached_copy(host.cluster))]))
        return "may have read other files" if any(copy.get("digest") not in known for copy in copies) else ""

    @cached_property
    def sick(self) -> dict[str, str]:
        """Nodes that failed verification before this switch. They get one restart, and cause no rollback."""
        live, reachable = self.situation.live, self.situation.reachable
        nodes = live.nodes.items() if live else ()
        return {name: node.problem for name, node in nodes if node.problem and name in reachable}

    @cached_property
    def _restarted(self) -> frozenset[str]:
        return frozenset(name for step in self.situation.done if step.target == "slurmd" for name in step.hosts)

    def _sickness(self, name: str) -> str:
        return "" if self.hosts_current or name in self._restarted else self.sick.get(name, "")

    @cached_property
    def _backups(self) -> tuple[str, ...]:
        """Those that stay stopped for the whole switch."""
        written = {hosts.host.name for hosts, _ in self._writes}
        return tuple(name for name in standby.backups(self.situation) if self.cost or name in written)

    def steps(self) -> tuple[Step, ...]:
        found: list[tuple[Step, Sequence[str]]] = []
        changed = {file.path: file for file in self.new.whole.files if file not in self.old.whole.files}
        was = {file.path: file.data.decode() for file in self.old.whole.files}
        for hosts, steps in self._writes:
            found += [
                (step, hosts.names) for step in steps if step.action != "write-file" or step.target not in changed
            ]
            for path in (file.path for file in files_on(hosts, self.new).files if file.path in changed):
                why = "differs" if path in was else "is missing"
                found.append(
                    (Step("write-file", path, why, (), was.get(path, ""), changed[path].data.decode()), hosts.names)
                )
        controller = [self.situation.cluster.controller]
        if self.cost:
            action = "reconfigure" if self.cost is Cost.RECONFIGURE else "restart" if self.situation.live else "start"
            found.append((Step(action, "slurmctld", self.why), controller))
        if self._backups:
            action = "restart" if standby.running_backups(self.situation) else "start"
            found.append((Step(action, "slurmctld", "the backup follows the primary"), self._backups))
        reasons: dict[tuple[bool, str], list[str]] = {}
        for name, (hosts, reason) in self._slurmds.items():
            if reason:
                reasons.setdefault((hosts.view.is_active("slurmd"), reason), []).append(name)
        for (active, reason), names in reasons.items():
            found.append(
                (Step("restart" if active else "start", "slurmd", reason if active else "is not running"), names)
            )
        return merge_steps(found)

    def stages(self) -> Iterator[Stage]:
        situation = self.situation
        # Only a stopped controller lets no job in while the files change to something that would end it.
        stops = self.cost is Cost.ENDS_JOBS
        yield OnController((*self._begin(), *self.prepare, *self.guard, *([{"op": "stop"}] if stops else [])))
        yield standby.stop(self._backups)
        tasks = {}
        for hosts, _ in self._writes:
            for name in hosts.names:
                owe = ["slurmd"] if self._slurmds.get(name, (hosts, ""))[1] else []
                tasks[name] = HostTask(files_on(hosts, self.new), {**REPLACING, "owe": owe})
        yield OnHosts(slurm_config.NAME, tasks)
        served = self._save(attempt={"cost": self.cost.name, "served": True})
        early = self.cost >= Cost.RESTART_ALL and situation.running is not None
        if early:
            # Every slurmd knows a new node before the controller uses it. The controller stays up meanwhile,
            # because a job's srun fails if it finds none for ten seconds.
            yield self._slurmd_stage(configless=(False,))
            yield OnController((*(() if stops else self.guard), {"op": "restart"}, served))
        elif self.cost >= Cost.RESTART_CONTROLLER:
            follow = [{"op": "reconfigure"}] if situation.running else []
            yield OnController((*self.guard, {"op": "restart"}, served, *follow))
        elif self.cost:
            yield OnController((*self.guard, {"op": "reconfigure"}, served))
        yield self._slurmd_stage(configless=(True,) if early else (True, False))
        yield OnController(tuple(self._finish()))
        yield standby.start(self._backups)

    @staticmethod
    def _save(**changes: object) -> Operation:
        return {"op": "save", "changes": changes}

    def _begin(self) -> Iterator[Operation]:
        state = self.situation.state
        if self.new.texts != self.old.texts:
            yield {"op": "check_files", "texts": {k: v for k, v in self.new.texts.items() if not k.startswith("/")}}
        if self.cost:
            # A cluster that Muster takes over has a last good configuration too.
            applied = state.applied or ({} if state.attempt else self.old.texts)
            served = bool(state.attempt and state.attempt.served)
            yield self._save(attempt={"cost": self.cost.name, "served": served}, applied=applied)

    def _slurmd_stage(self, configless: tuple[bool, ...]) -> Stage:
        """A slurmd that ran before and fails now is the fault of the new files."""
        tasks = {}
        for name, (hosts, reason) in self._slurmds.items():
            if hosts.host.configless in configless and (reason or self.nodes_affected):
                vital = self.new.texts != self.old.texts and hosts.view.is_active("slurmd") and name not in self.sick
                tasks[name] = HostTask(None, {"slurmd": "restart" if reason else "check"}, vital)
        return OnHosts("slurm_node", tasks)

    def _finish(self) -> Iterator[Operation]:
        situation = self.situation
        yield {
            "op": "verify",
            "partitions": {name: self._shown(queue.options) for name, queue in self.config.partitions.items()},
            "nodes": [name for name in self._slurmds if name not in self.sick],
            "recovering": [name for name in self.sick if self._slurmds.get(name, (None, ""))[1]],
            "resume": list(self.resume),
        }
        if not situation.state.applied and situation.state.began_bare:
            queues = [name for name, queue in self.config.partitions.items() if self._slurmds.keys() & set(queue.nodes)]
            users = [user.name for user in situation.cluster.config.users[:3]]
            yield {"op": "test_job", "queues": queues, "users": ["root", *users]}
        known = {**situation.state.hardware, **({} if situation.rollback_to else situation.facts.hardware)}
        hardware = hardware_wire({name: found for name, found in known.items() if name in self.config.nodes})
        yield {**self._save(attempt=None, applied=self.new.texts, hardware=hardware), "snapshot": True}

    def _shown(self, options: Mapping[str, str]) -> dict[str, str]:
        """What scontrol must show for a partition."""
        if keeps_live_partitions(self.config):
            return {}
        shown = {key: options[key].upper() for key in ("State", "Default") if key in options}
        if "MaxTime" in options:
            shown["MaxTime"] = format_slurm_time(parse_duration(options["MaxTime"]))
        return shown


def keeps_live_partitions(config: SlurmConfig) -> bool:
    return "keeppart" in config.settings.get("ReconfigFlags", "").lower()


def follows_changed_file(hosts: HostClass, daemon: str, action: str = "restarts") -> bool:
    """Whether a role is about to change a file that the daemon has to follow."""
    files = (file for state in hosts.states.values() for file in state.files if daemon in getattr(file, action))
    return any(found_file(file, hosts.view).get("digest") != file.digest for file in files)
