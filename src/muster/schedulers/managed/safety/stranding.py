"""Pending jobs that could start before a change and never after it, and reservations that it would purge."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from muster.errors import InputError
from muster.plan.context import PlanContext
from muster.plan.observed import Job
from muster.plan.transition import JOBS_UNKNOWN
from muster.render.layout import config_dir, slurm_conf
from muster.schedulers.managed.safety.fit import DEFAULT_MEMORY, MOST_MEMORY, Offer, missing_licenses, time_limit
from muster.schedulers.managed.safety.holds import Hold, Part, old_values
from muster.schedulers.managed.safety.needs import Details, Needs, amount, counts, read_details
from muster.slurm.catalog import Scope, lookup
from muster.slurm.editing import lost_sets, redefined
from muster.slurm.model import NodeDefinition, SlurmConfig
from muster.slurm.reader import read_config

_TOPOLOGY = ("TopologyPlugin", "TopologyParam")
_DECIDED_ELSEWHERE = frozenset({"GresTypes", "QOS", *_TOPOLOGY})
_WHY = "while pending jobs need that"

Outcome = Callable[[Collection[Part]], SlurmConfig]


def _option_parts(scope: Scope, old: Mapping[str, str], new: Mapping[str, str]) -> Iterator[tuple[str, ...]]:
    """The options that differ and bear on whether a job fits. Those that exclude each other go together."""
    groups = {key: group for group in (DEFAULT_MEMORY, MOST_MEMORY) for key in group}
    keys = (key for key in {**old, **new} if old.get(key) != new.get(key) and key not in _DECIDED_ELSEWHERE)
    fitting = (key for key in keys if (option := lookup(scope, key)) and option.under_jobs == "fit")
    by_group = {groups.get(key, (key,)): key for key in fitting}
    yield from ((key, *(other for other in group if other != key)) for group, key in by_group.items())


def _but_features(node: NodeDefinition) -> object:
    return [pair for pair in node.options if pair[0] != "Features"]


def changed_parts(old: SlurmConfig, new: SlurmConfig) -> dict[str, list[Part]]:
    """For each queue whose offer may shrink, what changes about it."""
    common = [
        Part("slurm", values=old_values(old.settings, *keys))
        for keys in _option_parts("slurm", old.settings, new.settings)
    ]
    topology = old_values(old.settings, *_TOPOLOGY)
    if _tree(old, new) != _tree(new, old) or topology != old_values(new.settings, *_TOPOLOGY):
        common.append(Part("topology", values=topology))
    definitions = [Part("definitions", nodes=tuple(names)) for names in redefined(old, new).values()]
    found = {}
    for name, queue in old.partitions.items():
        after = new.partitions.get(name, queue)
        options = _option_parts("partition", queue.options, after.options)
        parts = [Part("partition", name, old_values(queue.options, *keys)) for keys in options]
        members = set(queue.nodes) if definitions or queue.nodes != after.nodes else set()
        kinds: dict[int, list[str]] = defaultdict(list)
        for node in sorted(members.difference(after.nodes)):
            kinds[id(old.nodes[node])].append(node)
        parts += [Part("members", name, nodes=tuple(nodes)) for nodes in kinds.values()]
        parts += [Part("sets", name)] if lost_sets(queue, after) else []
        parts += [part for part in definitions if not members.isdisjoint(part.nodes)]
        if parts or common:
            found[name] = [*parts, *common]
    return found


def _tree(config: SlurmConfig, other: SlurmConfig) -> object:
    """As far as both have the nodes."""
    return {name: (other.nodes.keys() & switch.nodes, set(switch.switches)) for name, switch in config.switches.items()}


class Stranding:
    def __init__(self, context: PlanContext, before: SlurmConfig) -> None:
        self._context, self._before = context, before
        self._offers: dict[frozenset[Part], Offer] = {}

    @cached_property
    def _details(self) -> Details:
        return read_details(self._context.answers)

    @cached_property
    def _first_text(self) -> str:
        """slurm.conf as it was before this run, once the run has changed it."""
        context = self._context
        path = slurm_conf(context.cluster)
        steps = (step for step in context.done if (step.action, step.target) == ("write-file", path))
        return "" if context.rollback_to else next((step.before for step in steps if step.before), "")

    @cached_property
    def earlier(self) -> SlurmConfig:
        """What pending jobs may count on. One that arrived during this run's switch gets back what that took."""
        before = self._before
        if not self._first_text or not any(job.state == "PENDING" for job in self._context.known_jobs):
            return before
        cluster = self._context.cluster
        try:
            first = read_config({slurm_conf(cluster): self._first_text}, config_dir(cluster))
        except InputError:
            return before  # It was written by hand, and includes files that have gone.
        nodes = dict(before.nodes)
        for (old, new), names in redefined(first, before).items():
            if _but_features(old) == _but_features(new):
                nodes |= dict.fromkeys(names, replace(old, gres=new.gres))
        partitions = {
            name: replace(queue, nodes=tuple(node for node in queue.nodes if node in nodes))
            for name, queue in first.partitions.items()
            if name in before.partitions
        }
        settings = {**first.settings, **{key: before.settings[key] for key in _TOPOLOGY if key in before.settings}}
        return replace(before, settings=settings, nodes=nodes, partitions={**before.partitions, **partitions})

    def holds(self, jobs: Sequence[Job], changing: Collection[str], outcome: Outcome) -> Iterator[Hold]:
        live = self._context.live
        if live and live.reservations:
            yield from self._reservation_holds(changing)
        pending = [job for job in jobs if job.state == "PENDING"]
        if not self._before.settings:
            return
        if not live and not self._context.rollback_to:
            yield from self._blind_holds()
        parts = changed_parts(self.earlier, self._context.desired) if pending else {}
        waiting: dict[Part, list[Job]] = defaultdict(list)
        needed: dict[tuple[Needs, tuple[str, ...]], Sequence[Part]] = {}
        for job in pending:
            if not any(queue in parts for queue in job.queues):
                continue
            own: dict[Part, None] = {}
            if (details := self._details.of(job)) is None:
                own = dict.fromkeys(part for queue in job.queues for part in parts.get(queue, ()))
            for asked in details or ():
                needs = self._as_asked(asked, job)
                if (needs, job.queues) not in needed:
                    needed[needs, job.queues] = self._needed(needs, job.queues, parts, outcome)
                own |= dict.fromkeys(needed[needs, job.queues])
            for part in own:
                waiting[part].append(job)
        yield from (Hold(part, tuple(held), _WHY) for part, held in waiting.items())

    def _blind_holds(self) -> Iterator[Hold]:
        """The next round can give jobs back what they need, but a purged reservation is gone."""
        old = self._before.settings
        if missing_licenses(counts(old.get("Licenses", "")), self._context.desired):
            yield Hold(Part("slurm", values=old_values(old, "Licenses")), (), f"for now: {JOBS_UNKNOWN}")

    def _reservation_holds(self, changing: Collection[str]) -> Iterator[Hold]:
        before, desired = self._before, self._context.desired
        if not changing and before.settings.get("Licenses") == desired.settings.get("Licenses"):
            return
        for reserved in self._details.reservations.values():
            why = f"while the reservation {reserved.name} needs that"
            if missing_licenses(reserved.licenses, desired) and not missing_licenses(reserved.licenses, before):
                yield Hold(Part("slurm", values=old_values(before.settings, "Licenses")), (), why)
            if reserved.has_cores and (nodes := set(changing).intersection(reserved.nodes)):
                yield Hold(Part("definitions", nodes=tuple(sorted(nodes))), (), why)

    @cached_property
    def _earlier_offer(self) -> Offer:
        return Offer(self.earlier, self._details)

    def _as_asked(self, needs: Needs, job: Job) -> Needs:
        """squeue shows what a job would get, and not whether it asked for that."""
        offer, queue = self._earlier_offer, job.queues[0]
        if queue not in self._before.partitions:
            return needs
        defaults = (Offer(self._before, self._details), offer)
        is_default = any(needs.memory == amount(one.setting(queue, *DEFAULT_MEMORY)[1]) for one in defaults)
        # With no time limit anywhere, most jobs name none. One that asked for UNLIMITED shows after the switch.
        unlimited = needs.seconds == math.inf == time_limit(self._before.partitions[queue].options)
        seconds = 0 if unlimited and not self._first_text else needs.seconds
        needs = replace(needs, has_default_memory=is_default, seconds=seconds)
        # Where Slurm says that a job only waits for its turn, it knows better.
        is_exempt = job.reason in ("Resources", "Priority") and not any(offer.fits(needs, name) for name in job.queues)
        return replace(needs, is_exempt=True) if is_exempt else needs

    def _needed(
        self, needs: Needs, queues: Sequence[str], parts: Mapping[str, Sequence[Part]], outcome: Outcome
    ) -> Sequence[Part]:
        """The least that must wait for the job to keep a queue. Nothing for one that could not start anyway."""
        # A set may be empty, so a job that fits the listed nodes has to go on fitting those.
        trusts_sets = not any(self._earlier_offer.fits(needs, queue, trusts_sets=False) for queue in queues)

        def fits(queue: str, held: Collection[Part]) -> bool:
            if (key := frozenset(held)) not in self._offers:
                self._offers[key] = Offer(outcome(key), self._details)
            offer = self._offers[key]
            old, new = (config.partitions.get(queue) for config in (self.earlier, offer.config))
            return offer.fits(needs, queue, trusts_sets and not (old and new and lost_sets(old, new)))

        home = next((queue for queue in queues if self._earlier_offer.fits(needs, queue, trusts_sets)), None)
        if home is None or any(fits(queue, ()) for queue in queues):
            return ()
        held = [piece for part in parts.get(home, ()) for piece in _split(part, needs.named)]
        for part in tuple(held):
            if fits(home, others := [other for other in held if other != part]):
                held = others
        return held


def _split(part: Part, named: Collection[str]) -> Iterator[Part]:
    """So that a job that names one node holds no other."""
    own = tuple(node for node in part.nodes if node in named)
    if own:
        yield part._replace(nodes=own)
    if not part.nodes or len(own) < len(part.nodes):
        yield part._replace(nodes=tuple(node for node in part.nodes if node not in named))
