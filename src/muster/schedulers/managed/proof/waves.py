"""The roles' work of one phase: on a canary of each kind of node first, and then on the rest in growing waves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from muster.plan.context import PlanContext
from muster.plan.drift import follows_changed_file
from muster.plan.model import ALWAYS, NO_ROLE, HostTask, OnController, OnHosts, Phase, Stage, Step, Work
from muster.plan.observed import hosts_in
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import testing, trial
from muster.schedulers.managed.proof.standing import Standing, Wrapped
from muster.schedulers.managed.proof.targets import Candidates, Target
from muster.schedulers.managed.proof.trial import Trial
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig

_GROWTH = 5
_BOOKKEEPING = frozenset({"track", "hold-package"})


def job_steps(context: PlanContext, work: Work) -> list[Step]:
    """Those of a role's steps that can change how a job fares."""
    role = next((role for role in context.cluster.registry.roles if role.name == work.role), None)
    changes = (
        step for step in work.steps if step.action not in _BOOKKEEPING and (step.removes or step.action != "untrack")
    )
    return list(changes) if role and role.touches_jobs else []


def wrap(standing: Standing, works: Sequence[Work], switch_follows: bool) -> Wrapped:
    """The works are each of one role, in the order of the roles, and become one."""
    context, phase = standing.context, works[0].phase
    config = standing.transition.before if phase < Phase.SLURM else standing.transition.final
    waves = _Waves(context, works, config, standing.trial if switch_follows else None)
    change = record.with_change(context, waves.changes if waves.changes.keys() <= config.nodes.keys() else None)
    steps = tuple(step for work in works for step in work.steps)
    whole = Work(phase, steps, (), ALWAYS, restore_points=standing.points)
    if not (standing.can_try_first and waves.canaries) or (switch_follows and standing.trial.hosts_depend_on_switch):
        at_once = (stage for work in works for stage in work.stages)
        checks = [waves.own_checks(waves.changes)] if standing.can_try_first else []
        return Wrapped(replace(whole, stages=(OnController((record.save(change),)), *at_once, *checks)), True)
    # An earlier change may have been to other nodes.
    if (earlier := standing.unproved) and not earlier.passed_elsewhere:
        left: record.Unproved | None = change.closed
    else:
        left = change.left_for({*waves.full, *waves.untested(hosts_in(earlier.nodes if earlier else ""))})
    stages = (
        OnController((record.save(replace(change, on_trial=fold(waves.tested))),)),
        *waves.stages(),
        OnController((record.save_verdict(left, change.closed),)),
    )
    if waves.restarts:
        steps += (Step("restart", "slurmd", "its files have changed", tuple(sorted(waves.restarts))),)
    steps += (testing.step(waves.canaries, trial.NAME if waves.on_trial else ""),)
    canaries = testing.with_room(waves.canaries) if waves.later else []
    return Wrapped(replace(whole, steps=steps, stages=stages), True, waves.canaries, canaries, waves.full)


@dataclass(frozen=True)
class _Waves:
    context: PlanContext
    works: Sequence[Work]
    config: SlurmConfig
    """What Slurm runs meanwhile."""
    trial: Trial | None
    """Set if a switch of Slurm's files follows."""

    @cached_property
    def changes(self) -> dict[str, frozenset[tuple[str, str]]]:
        """Of each host on which something changes for jobs."""
        found: dict[str, set[tuple[str, str]]] = defaultdict(set)
        for step in (step for work in self.works for step in job_steps(self.context, work)):
            for name in step.hosts:
                found[name].add((step.action, step.target))
        return {name: frozenset(steps) for name, steps in found.items()}

    @cached_property
    def _candidates(self) -> Candidates:
        """Slurm takes minutes to notice a slurmd that has stopped, and only the switch starts it."""
        classes = self.context.host_classes if self.works[0].phase < Phase.SLURM else ()
        stopped = {name for hosts in classes if not hosts.view.is_active("slurmd") for name in hosts.names}
        return Candidates(self.context, self.config, without=stopped)

    @cached_property
    def canaries(self) -> list[Target]:
        """Where a controller or login host changes and no node in service does, any node will do."""
        own = self._candidates.one_of_each_kind(sorted(self.changes), self.changes.get)
        serves_others = any(self.context.cluster.kinds(name) != {"compute"} for name in self.changes)
        return own or (self._candidates.one_of_each_kind() if serves_others else [])

    @cached_property
    def full(self) -> list[str]:
        return self._candidates.of_full_kinds(self.changes, self.changes.get)

    def untested(self, nodes: Collection[str]) -> list[str]:
        """Those of them whose kind has no canary among them."""
        kinds = self._candidates.kinds
        tested = {kinds[name] for name in testing.with_room(self.canaries) if name in nodes}
        return [name for name in nodes if kinds.get(name) not in tested]

    @cached_property
    def later(self) -> list[list[str]]:
        """Hosts that others depend on go with the canaries, and so do nodes that take no job."""
        cluster = self.context.cluster
        named = (name for role in cluster.registry.roles for name in role.named_hosts(cluster))
        servers = *cluster.config.controller, *cluster.config.login, *cluster.service_hosts
        first = {*servers, *named, *testing.with_room(self.canaries)}
        if not testing.with_room(self.canaries):
            first |= {target.node for target in self.canaries}
        rest = [name for name in self._candidates.kinds if name in self.changes and name not in first]
        waves, size = [], _GROWTH
        while rest:
            waves.append(rest[:size])
            rest, size = rest[size:], size * _GROWTH
        return waves

    @cached_property
    def on_trial(self) -> list[str]:
        """The canaries that get their new Slurm settings too, since those name the scripts that they have just got."""
        is_time = self.trial and self.works[0].phase is Phase.HOSTS
        return self.trial.able(testing.with_room(self.canaries)) if self.trial and is_time else []

    @cached_property
    def tested(self) -> list[str]:
        return [
            *testing.with_room(self.canaries),
            *(name for wave in self.later for name in testing.with_room(self._probes(wave))),
        ]

    def _probes(self, wave: Sequence[str]) -> list[Target]:
        """The switch that follows the last wave has test jobs of its own."""
        return [] if self.trial and wave is self.later[-1] else self._candidates.one_of_each_kind(wave)

    def stages(self) -> Iterator[Stage]:
        context, config = self.context, self.config
        canaries, held_back = testing.with_room(self.canaries), {name for wave in self.later for name in wave}
        hosts = {name for work in self.works for step in work.steps for name in step.hosts}
        yield OnController(tuple(testing.reserve(context, config, canaries, canaries=bool(held_back))))
        yield from self._change(hosts - held_back, canaries)
        if self.trial:
            yield from self.trial.stages(self.on_trial)
        yield self.own_checks(hosts - held_back)
        yield OnController(tuple(testing.reserve(context, config, canaries)))
        yield from testing.full_test(context, config, self.canaries)
        yield OnController((testing.RELEASE,))
        for wave in self.later:
            yield from self._change(set(wave), ())
            # A canary that is full goes with a wave.
            yield self.own_checks(wave)
            yield from testing.quick_test(context, config, self._probes(wave))

    def own_checks(self, changed_hosts: Iterable[str]) -> Stage:
        """A node's check of itself runs long after a test job, and a wrong one would then drain every node."""
        changed = {work.role for work in self.works if work.phase is Phase.HOSTS}
        roles = [role for role in self.context.cluster.registry.roles if role.name in changed and role.transient_drain]
        canaries = {target.node for target in self.canaries}.intersection(self.changes, changed_hosts)
        tasks = {}
        for hosts in self.context.host_classes:
            for name in canaries.intersection(hosts.names):
                if checks := [check for role in roles for check in role.node_checks(hosts.host, name).values()]:
                    tasks[name] = HostTask(None, {"run": checks}, fatal=True)
        return OnHosts(NO_ROLE, tasks)

    def _change(self, hosts: Collection[str], canaries: Collection[str]) -> Iterator[Stage]:
        def as_canary(task: HostTask) -> HostTask:
            return replace(task, arguments={**task.arguments, **testing.NEEDED}, fatal=True)

        for stage in (stage for work in self.works for stage in work.stages if isinstance(stage, OnHosts)):
            tasks = {name: task for name, task in stage.tasks.items() if name in hosts}
            yield replace(stage, tasks=tasks | {name: as_canary(tasks[name]) for name in canaries if name in tasks})
        restart = HostTask(None, {"slurmd": "restart"}, fatal=True)
        yield OnHosts(NO_ROLE, dict.fromkeys(sorted(self.restarts.intersection(hosts)), restart))

    @cached_property
    def restarts(self) -> frozenset[str]:
        """A slurmd's new unit is tried only by a restart. With other files to come, the switch does that."""
        if self.trial or self.works[0].phase is not Phase.HOSTS:
            return frozenset()
        classes = (hosts for hosts in self.context.host_classes if follows_changed_file(hosts, "slurmd"))
        return frozenset(
            name for hosts in classes for name in hosts.names if name in self._candidates.kinds and name in self.changes
        )
