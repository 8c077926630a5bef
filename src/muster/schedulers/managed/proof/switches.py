"""Test jobs around a switch of Slurm's files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from muster.plan.context import PlanContext
from muster.plan.model import OnController, Operation, Phase, Stage, Work
from muster.plan.observed import hosts_in
from muster.render.queues import distinct_definitions
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import controller_address, programs, testing
from muster.schedulers.managed.proof.standing import Standing, Wrapped
from muster.schedulers.managed.proof.targets import Candidates, Target, own_queues
from muster.slurm.catalog import lookup
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig
from muster.slurm.shape import number

_QUEUES_ALONE = frozenset(
    {
        *("add-queue", "change-queue", "drain-queue", "delete-queue", "drain-node", "resume-node"),
        *("write-file", "remove-file", "make-directory", "track", "reconfigure"),
    }
)
"""A switch with any other step needs test jobs. A file of Slurm's changes only along with a step that says why."""


def needs_test(context: PlanContext, switch: Work) -> bool:
    """A backup controller restarts for every change of a queue."""
    backups = set(context.cluster.config.controller[1:])
    own = (step for step in switch.steps if not (step.hosts and backups.issuperset(step.hosts)))
    brings_scripts = own_queues(context).keys() & set(_targets_of(switch, "add-queue"))
    return bool(brings_scripts) or any(step.action not in _QUEUES_ALONE for step in own)


def _targets_of(switch: Work, *actions: str) -> list[str]:
    return [step.target for step in switch.steps if step.action in actions]


def wrap(standing: Standing, switch: Work) -> Wrapped:
    if needs_test(standing.context, switch):
        return _with_test_jobs(standing, switch)
    looks = OnController((*_queue_check(standing, switch), testing.show_new_errors(standing.context)))
    is_last, points = switch.final and not standing.unproved, record.as_it_is(standing.context)
    return Wrapped(replace(switch, stages=(*switch.stages, looks), final=is_last, restore_points=points))


def _with_test_jobs(standing: Standing, switch: Work) -> Wrapped:
    context, transition = standing.context, standing.transition
    is_first = switch.phase is Phase.SLURM
    before, after = (transition.before, transition.kept) if is_first else (transition.kept, transition.final)
    targets, full = _targets(standing, switch, after) if standing.runs_tests else ([], [])
    canaries = _canaries(standing) if is_first and standing.can_try_first else []
    # A bad setting or node would fail whichever job starts next.
    closes = bool(context.live and targets and _targets_of(switch, "change-setting", "change-node", "add-node"))
    change = record.with_change(context, None)
    untested = change.closed if standing.runs_tests else None
    left = change.left_for(full)
    verdict = record.save_verdict(untested if standing.suspects else left, untested)
    stages = (
        OnController((record.save(replace(change, on_trial=fold({*testing.with_room([*targets, *canaries])}))),)),
        *programs.check(context, before, after),
        *controller_address.check(context, before, after),
        *_trial(standing, canaries),
        OnController(tuple(testing.reserve(context, before, None if closes else ()))),
        *switch.stages,
        OnController(tuple(testing.reserve(context, after, None if closes else testing.with_room(targets)))),
        *testing.full_test(context, after, targets),
        OnController((testing.RELEASE, *_queue_check(standing, switch), verdict)),
    )
    steps, is_last = (*switch.steps, testing.step(targets)), switch.final and not standing.suspects
    work = replace(switch, steps=steps, stages=stages, final=is_last, restore_points=standing.points)
    return Wrapped(work, True, targets, testing.with_room(canaries), full if left else ())


def _targets(standing: Standing, switch: Work, after: SlurmConfig) -> tuple[list[Target], list[str]]:
    """And the nodes of full kinds. New nodes are a kind of their own, and so are those that get the same change."""
    changed = standing.transition.changed_nodes
    resumed = [name for names in _targets_of(switch, "resume-node") for name in hosts_in(names)]
    candidates = Candidates(standing.context, after, [*resumed, *changed], standing.transition.draining - {*changed})
    change = {name: names for names in _targets_of(switch, "add-node", "change-node") for name in hosts_in(names)}
    targets = [*candidates.one_of_each_kind(also_by=change.get), *candidates.in_clouds()]
    return targets, candidates.of_full_kinds(also_by=change.get)


def _canaries(standing: Standing) -> list[Target]:
    candidates = Candidates(standing.context, standing.transition.before)
    return [target for target in candidates.one_of_each_kind(standing.trial.able(candidates.kinds)) if target.has_room]


def _trial(standing: Standing, canaries: Sequence[Target]) -> Iterator[Stage]:
    if canaries:
        context, config, nodes = standing.context, standing.transition.before, testing.with_room(canaries)
        yield OnController(tuple(testing.reserve(context, config, nodes)))
        yield from standing.trial.stages(nodes)
        yield from testing.full_test(context, config, canaries)


def _queue_check(standing: Standing, switch: Work) -> Iterator[Operation]:
    """It takes no longer than a question to the controller."""
    config = standing.transition.kept if switch.phase is Phase.SLURM else standing.transition.final
    changed = _targets_of(switch, "add-queue", "change-queue")
    options = (lookup("slurm", key) for key in _targets_of(switch, "change-setting"))
    if standing.context.running and any(option and option.under_jobs == "fit" for option in options):
        changed = list(config.partitions)
    if changed and standing.runs_tests:
        working = Candidates(standing.context, config, without=standing.transition.draining).kinds.keys()

        def most_memory(nodes: Iterable[str]) -> int:
            return max((number(node, "RealMemory", 1) for node in distinct_definitions(nodes, config.nodes)), default=0)

        # Slurm answers for the nodes that take jobs now, and the defaults may be meant for larger ones.
        members = ((name, config.partitions[name].nodes) for name in changed if name in config.partitions)
        if queues := [name for name, nodes in members if 0 < most_memory(working & {*nodes}) == most_memory(nodes)]:
            yield {"op": "check_queues", "queues": queues}
