"""Sorts a cluster's live arrays into those to import, to remove and to leave."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

from muster.clouds.cyclecloud.arrays import Declared, cluster_name, declared_arrays, section
from muster.clouds.cyclecloud.imports import Difference, Wanted, diff_texts, differences, in_words
from muster.clouds.cyclecloud.plan.state import ArrayState
from muster.clouds.cyclecloud.stages import import_arrays, remove_arrays
from muster.clouds.cyclecloud.status import LiveArray, Status
from muster.plan.consent import Removal
from muster.plan.model import LocalStage, Step
from muster.plan.options import Options
from muster.render.facts import Facts
from muster.site.model import Cluster


@dataclass(frozen=True)
class Change:
    queue: str
    wanted: Wanted
    live: LiveArray | None
    differences: Sequence[Difference]

    @property
    def dropped(self) -> set[str]:
        """The attributes that it takes away, in lower case."""
        return {found.key.lower() for found in self.differences if found.new is None}

    def step(self, noun: str) -> Step:
        before, after = diff_texts(self.differences)
        if self.live is None:
            like = ", with what the other arrays share" if self.wanted.like_siblings else ""
            return Step(f"add-{noun}", self.wanted.name, f"is new in CycleCloud{like}", before=before, after=after)
        named = {key.lower() for key in (*self.wanted.stated, *(found.key for found in self.differences))}
        kept = sum(key.lower() not in named for key in self.live.attributes)
        reason = in_words(self.differences) + (f"; keeps {kept} attributes that the file lacks" if kept else "")
        drops = bool(self.dropped) and not self.live.is_retired
        return Step(f"change-{noun}", self.wanted.name, reason, before=before, after=after, removes=drops)


@dataclass(frozen=True)
class Survey:
    cluster: Cluster
    facts: Facts
    options: Options
    status: Status
    array_state: ArrayState

    @cached_property
    def declared(self) -> dict[str, Declared]:
        return {array.name.lower(): array for array in declared_arrays(self.cluster, self.facts)}

    @cached_property
    def changes(self) -> list[Change]:
        like_siblings = section(self.cluster).scheduler == "existing"
        changes = []
        for key, declared in self.declared.items():
            wanted = Wanted.of(declared, self.array_state.managed.get(key, ()), like_siblings)
            live = self.status.arrays.get(key)
            if found := differences(live, wanted.onto(self.status)):
                changes.append(Change(declared.queue.name, wanted, live, found))
        return changes

    @cached_property
    def stale(self) -> list[LiveArray]:
        keep = {name.lower() for name in self.cluster.config.reconcile.keep}
        undeclared = (array for key, array in self.status.arrays.items() if key not in self.declared)
        return [a for a in undeclared if a.is_queue and keep.isdisjoint((a.name.lower(), a.partition.lower()))]

    @cached_property
    def foreign(self) -> list[str]:
        managed = self.array_state.managed
        return [
            array.name for array in self.stale if not self.array_state.created and array.name.lower() not in managed
        ]

    def remembered(self, imported: Sequence[Change] = ()) -> ArrayState:
        """The state to store. Muster manages a declared or adopted array until it is gone."""
        dropped = {change.wanted.name.lower(): change.dropped for change in imported}
        managed = {array.name.lower(): self.array_state.managed.get(array.name.lower(), []) for array in self.stale}
        leaving = tuple(sorted(managed))
        for name, declared in self.declared.items():
            live = self.status.arrays[name].attributes if name in self.status.arrays else {}
            still = (key for key in self.array_state.managed.get(name, ()) if key in declared.stated or key in live)
            added = {key.lower() for key in (*still, *(key for key in declared.stated if key not in live))}
            managed[name] = sorted(added.difference(dropped.get(name, ())))
        created = self.array_state.created or bool(self.declared and not self.status.exists)
        return replace(self.array_state, created=created, managed=managed, leaving=leaving)

    @property
    def array_removal(self) -> Removal:
        arrays = {array.name for array in self.status.arrays.values() if array.is_queue}
        begun = {name for name in arrays if name.lower() in self.array_state.leaving}
        staying = arrays.difference(array.name for array in self.stale)
        return Removal("node arrays", arrays, staying, begun, records_itself=True)

    def refusals(self) -> Iterator[str]:
        if self.foreign and not self.options.adopt:
            yield (
                f"CycleCloud has the {_arrays(self.foreign)}, which the file does not declare and Muster did not make. "
                "Declare a queue for each, list it under reconcile.keep, or pass --adopt to have it drained and removed"
            )
        names = {queue.name for queue in self.cluster.queues}
        for array in self.stale:
            if array.partition in names and (array.running or section(self.cluster).scheduler == "existing"):
                yield (
                    f"the queue {array.partition} runs on the node array {array.name}, and the file moves it. "
                    f"Give it backend: cyclecloud and cyclecloud: {{array: {array.name}}}, or another name"
                )

    def errors(self) -> Iterator[str]:
        for name, declared in self.declared.items():
            if (live := self.status.arrays.get(name)) and not live.is_queue and not live.is_retired:
                yield (
                    f"the node array {live.name} is for logins or is switched off, so it cannot serve the queue "
                    f"{declared.queue.name}; rename the queue, or give it another cyclecloud.array"
                )

    def notes(self) -> Iterator[str]:
        for name, declared in self.declared.items():
            live = self.status.arrays.get(name)
            if live is None or any(change.live is live for change in self.changes):
                continue
            if live.activated and live.capacity < (wanted := len(declared.queue.nodes)):
                limits = (key for key in ("MaxCount", "MaxCoreCount") if key not in declared.stated)
                causes = ["the quota", *(f"its {key}" for key in limits if key in live.attributes)]
                yield f"{live.name} can have {live.capacity} of its {wanted} nodes, because of {' or '.join(causes)}"

    def import_work(self, changes: Sequence[Change], noun: str) -> tuple[list[Step], list[LocalStage]]:
        """The steps and stages that bring these arrays in, and leave all that are declared able to start nodes."""
        steps = [change.step(noun) for change in changes]
        present = [self.status.arrays[name] for name in self.declared if name in self.status.arrays]
        if self.declared and not self.status.started:
            reason = "is not started" if self.status.exists else "is new in CycleCloud"
            steps.append(Step("start-cluster", cluster_name(self.cluster), reason))
        elif not steps and (inactive := [array.name for array in present if not array.activated]):
            steps.append(Step("start-cluster", cluster_name(self.cluster), f"activates {', '.join(inactive)}"))
        stage = LocalStage.of(
            import_arrays,
            arrays=[asdict(change.wanted) for change in changes],
            live=[change.wanted.name for change in changes if change.live],
            activate=[array.name for array in self.declared.values()],
        )
        return steps, [stage] if steps else []

    def record_steps(self) -> list[Step]:
        if adopted := self.foreign:
            return [Step("adopt", ", ".join(adopted), "Muster now manages it, and removes it once it is empty")]
        return [Step("record", cluster_name(self.cluster), "which node arrays Muster manages")]

    def removal(self, arrays: Sequence[LiveArray], why: str = "is not declared") -> tuple[tuple[Step, ...], LocalStage]:
        """Not every server can delete an array. One that was retired instead shows that this one cannot."""
        retires = any(array.is_retired for array in self.status.arrays.values())
        steps = []
        for array in arrays:
            stops = f"; stops {', '.join(node.name for node in array.running)} first" if array.running else ""
            steps.append(Step("retire-array" if retires else "delete-array", array.name, why + stops, removes=True))
        return tuple(steps), LocalStage.of(remove_arrays, names=[array.name for array in arrays])


def _arrays(names: Sequence[str]) -> str:
    return f"node array{'s' if len(names) > 1 else ''} {', '.join(names)}"
