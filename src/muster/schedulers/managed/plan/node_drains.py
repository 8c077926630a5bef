"""The nodes that an apply drains and resumes: for a change, as the file marks them, or until they have caught up."""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from hashlib import sha256

from muster.config.types import Section
from muster.plan import operations
from muster.plan.context import HostClass, PlanContext
from muster.plan.drains import Drains, by_text, earlier_reason, failed_hook, missed_apply
from muster.plan.drift import drift, leftovers
from muster.plan.lost_hosts import excused_hosts, out_of_service, sentences
from muster.plan.model import ALWAYS, OnController, Operation, Phase, Plan, Step, Work
from muster.plan.observed import UNREACHABLE, LiveNode
from muster.plan.transition import Transition
from muster.render.resources import RoleState
from muster.schedulers.managed.record import drained_by_change
from muster.slurm.hostlist import fold
from muster.slurm.output import FOR_A_CHANGE, FOR_AN_UPGRADE, FOR_MAINTENANCE, PASSING_DRAINS, without_silence

_WARNINGS_SHOWN = 10
_WITHOUT_SLURMD = ("slurmd stopped", "slurmd did not start")


def _as_data(value: object) -> object:
    """pydantic's own dump would first build its serializer, which takes longer than the whole plan."""
    return dict(value) if isinstance(value, Section) else repr(value)


class NodeDrains:
    def __init__(self, context: PlanContext, transition: Transition) -> None:
        self.context, self.transition, self.drains = context, transition, Drains(context)
        self.nodes = context.live.nodes if context.live else {}
        self.marked = context.cluster.out_of_service
        self.record = self.drains.record or {}

    @cached_property
    def to_drain(self) -> list[str]:
        """For a change. A node that somebody has taken out takes no job anyway, and keeps its reason."""
        return [name for name in self.transition.draining if self.drains.is_free(name)]

    @cached_property
    def to_resume(self) -> list[str]:
        """Those that were drained for a change, or by Slurm for a registration that is now in order."""
        by_slurm = (name for name, holder in self.drains.holders.items() if holder == "slurm")
        drained = [*self.drains.drained_for(FOR_A_CHANGE), *(name for name in by_slurm if self._is_drained(name))]
        return self._may_serve(name for name in drained if not self.nodes[name].problem)

    def _is_drained(self, name: str) -> bool:
        return "DRAIN" in self.nodes[name].states

    def _may_serve(self, names: Iterable[str]) -> list[str]:
        transition, lost = self.transition, self.context.observed.lost
        staying = (name for name in names if name in transition.final.nodes and name not in transition.draining)
        return [name for name in staying if name not in lost and name not in self.marked]

    def steps(self) -> list[Step]:
        lists = (
            ("drain-node", self.to_drain, "must be idle for its change or removal"),
            ("resume-node", self.to_resume, "has no more reason to be drained"),
        )
        return [Step(action, fold(names), reason) for action, names, reason in lists if names]

    def before_switch(self, registering: Iterable[str]) -> list[Operation]:
        """`registering` are the nodes whose next registration Slurm may refuse, or whose last one it has."""
        if self.context.running and not self.context.live:
            return []
        holders, context = self.drains.holders, self.context
        others = {name for name, holder in holders.items() if holder == "other"}
        refused = (name for name, holder in holders.items() if holder == "slurm" and self._is_drained(name))
        behind = {*context.observed.lost, *(set(self.record.get("behind", ())) - context.reachable.keys())}
        notes = {
            "others": {name: self._own_words(name) for name in sorted(others)},
            "registering": dict.fromkeys(sorted({*registering, *refused} - others), True),
            "behind": sorted(behind.intersection(self.nodes)),
            "config": self._config_digest,
        }
        return self.drains.change(dict.fromkeys(self.to_drain, FOR_A_CHANGE), notes=notes)

    def _own_words(self, name: str) -> str | bool:
        """Of whoever holds the node. True if Slurm wrote over them before they were on record."""
        node = self.nodes[name]
        return self.record.get("others", {}).get(name, True) if node.is_refusal else node.reason or True

    @cached_property
    def _config_digest(self) -> str:
        cluster = self.context.cluster
        digest = sha256(json.dumps(cluster.config, default=_as_data).encode())
        for name in sorted(cluster.assets):
            digest.update(cluster.assets[name])
        for _, text in cluster.templates.texts:
            digest.update(text.encode())
        return digest.hexdigest()

    def plan(self, switches: bool) -> Plan:
        """All that is no part of a switch of Slurm's files. `switches` is whether one is still to do."""
        if self.context.rollback_to:
            return Plan(tuple(self._taking_out(switches)))
        return Plan((*self._taking_out(switches), *self._bringing_back(switches)), warnings=self._warnings())

    def _taking_out(self, switches: bool) -> Iterator[Work]:
        own = self.drains.own
        marked = {name: text for name, text in self.marked.items() if own.get(name) != text and self._may_drain(name)}
        hooks = self.context.observed.failed_hooks
        unfit = {name: failed_hook(hook) for name, hook in hooks.items() if name not in own and self._is_takeable(name)}
        missing = {name: missed_apply(self._earlier(name)) for name in self._missing_out(switches) if name not in unfit}
        steps = [
            Step("drain-node", fold(names), f"is marked out of service ({text})") for text, names in by_text(marked)
        ]
        if missing:
            steps.append(Step("drain-node", fold(missing), "misses this apply, so it takes no job until the next"))
        if unfit:
            steps.append(Step("drain-node", fold(unfit), "takes no job until its hooks have passed"))
        if steps:
            stage = OnController(tuple(self.drains.change({**missing, **unfit, **marked})))
            yield Work(Phase.FOUNDATION, tuple(steps), (stage,), ALWAYS)

    def _is_takeable(self, name: str) -> bool:
        """Also over the drain that a failed test job left, which a rollback would lift."""
        return self.drains.is_free(name) or name in drained_by_change(self.context)

    def _may_drain(self, name: str) -> bool:
        """Over Muster's own reason or Slurm's, or that of a program that could resume the node at any moment."""
        node = self.nodes.get(name)
        # Slurm requeues the job of a node that is drained while it powers up.
        if node is None or "POWERING_UP" in node.states:
            return False
        if name in self.drains.own:
            return self.drains.own[name] not in (FOR_MAINTENANCE, FOR_AN_UPGRADE)
        return self.drains.is_free(name) or (name not in self.marked and self._is_transient(node.reason))

    def _is_transient(self, reason: str) -> bool:
        """The text does not show whose it is, so such a reason is given back afterwards, and never lifted."""
        roles = self.context.cluster.registry.roles
        return reason.startswith(tuple(role.transient_drain for role in roles if role.transient_drain))

    def _earlier(self, name: str) -> str:
        return without_silence(self.nodes[name].reason) if self.drains.holders.get(name) == "other" else ""

    def _missing_out(self, switches: bool) -> list[str]:
        """Nobody can tell what a lost host lacks. It lacks nothing if the file is the one that it last got."""
        context = self.context
        lost = (name for name in context.observed.lost if name not in self.marked and name not in self._held)
        names = self._without_harm([name for name in lost if self._may_drain(name)])
        if not names or switches or context.done or self._config_digest != self.record.get("config"):
            return names
        return [name for name in names if name in self.record.get("behind", ())]

    def _without_harm(self, names: list[str]) -> list[str]:
        """A wrong package name or SSH key fails on every host, and must not drain a healthy cluster."""
        lost, serving = self.context.observed.lost, {name for name in names if self.nodes[name].in_service}
        away = {name for name in serving if lost[name].startswith(UNREACHABLE)}
        is_most = bool(away) and 2 * len(away) > sum(node.in_service for node in self._static.values())
        # Until Slurm notices, it would launch jobs there and lose them.
        dead = {name for name in serving if lost[name].startswith(_WITHOUT_SLURMD)}
        return [name for name in names if name not in serving - dead or (name in away and not is_most)]

    @cached_property
    def _static(self) -> Mapping[str, LiveNode]:
        cluster = self.context.cluster
        return {
            name: node for name, node in self.nodes.items() if name in cluster.nodes and name not in cluster.cloud_nodes
        }

    @cached_property
    def _held(self) -> Mapping[str, str]:
        """The nodes that are drained until they have caught up, with the reason."""
        return {name: reason for name, reason in self.drains.own.items() if reason not in PASSING_DRAINS}

    @cached_property
    def returning(self) -> list[str]:
        """Those of them that this run can bring up to date."""
        cluster, reachable = self.context.cluster, self.context.reachable
        hostless = cluster.nodes.keys() - cluster.hosts if self._held else ()
        return self._may_serve(name for name in self._held if name in reachable or name in hostless)

    def _bringing_back(self, switches: bool) -> Iterator[Work]:
        if not self.returning:
            return
        behind = {name for hosts in self.context.host_classes if self._is_behind(hosts) for name in hosts.names}
        behind.update(
            name for planner in self.context.cluster.registry.planners for name in planner.lagging(self.context)
        )
        ready = [name for name in self.returning if not (switches or name in behind or self.nodes[name].problem)]
        given_back = {name: earlier for name in ready if (earlier := earlier_reason(self._held[name]))}
        if ready:
            resumed = [name for name in ready if name not in given_back]
            steps = [Step("resume-node", fold(resumed), "has caught up")] if resumed else []
            steps += [Step("drain-node", fold(names), f"has caught up; {text}") for text, names in by_text(given_back)]
            changes = self.drains.change(resume=resumed, give_back=given_back)
            answering = operations.verify(self.context.live.partitions if self.context.live else (), resumed)
            yield Work(Phase.TIDY, tuple(steps), (OnController((*changes, answering)),), ("slurm", "hosts"))
        elif not self.context.done:
            # Work on a busy node may have to wait.
            busy = {name for job in self.context.known_jobs for name in job.nodes}
            if later := [name for name in self.returning if name not in busy and (switches or name in behind)]:
                yield Work(Phase.TIDY, (Step("resume-node", fold(later), "once it has caught up"),))

    def _is_behind(self, hosts: HostClass) -> bool:
        view, slurm = hosts.view, self.context.cluster.config.packages.slurm
        if (release := slurm.version) and not slurm.prefix and hosts.host.slurm.is_behind(release):
            return True
        roles = ((role.name, hosts.states.get(role.name, RoleState())) for role in self.context.cluster.registry.roles)
        return any(drift(name, state, view) or leftovers(name, state, view) for name, state in roles)

    def _warnings(self) -> tuple[str, ...]:
        """Of the nodes that are out of service and stay so. `lost_hosts_plan` has those that are lost too."""
        context = self.context
        passing = {*self.to_resume, *self.drains.drained_for(FOR_MAINTENANCE), *excused_hosts(context)}
        passing.update(name for name in self.returning if not self.nodes[name].problem)
        static = (name for name in self.drains.holders if name in self._static)
        states = out_of_service(context, (name for name in static if name not in passing))
        if context.done:
            states |= dict.fromkeys(self.returning, "takes no job until it has caught up")
        texts = sentences({name: self._with_problem(name, state) for name, state in states.items()})
        if len(texts) > _WARNINGS_SHOWN:
            return (f"{fold(states)} is down or drained; `muster status --nodes` has the reasons",)
        return texts

    def _with_problem(self, name: str, state: str) -> str:
        problem = self.nodes[name].problem.partition(":")[0]
        return f"{state}, and {problem}" if problem else state

    def faults(self, unhealthy: Mapping[str, str]) -> list[str]:
        """Of the nodes that should be working. If none at all works, that is no longer normal wear."""
        excused = out_of_service(self.context, unhealthy) if unhealthy else {}
        if excused and not any(node.in_service for node in self.nodes.values()):
            excused = {name: state for name, state in excused.items() if name in self.marked}
        return [f"{name} {problem}" for name, problem in unhealthy.items() if name not in excused]
