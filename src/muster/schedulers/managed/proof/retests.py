"""Test jobs with no change of their own: for one that is still unproved, and after a rollback."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from muster.plan.model import ALWAYS, TEST_JOB, OnController, Operation, Phase, Step, Work
from muster.plan.observed import hosts_in
from muster.schedulers.managed import record
from muster.schedulers.managed.proof import testing
from muster.schedulers.managed.proof.standing import Standing, Wrapped
from muster.schedulers.managed.proof.targets import Candidates, Target
from muster.schedulers.managed.record import Unproved
from muster.slurm.hostlist import fold

_LATE, _TRIES = "late", 2
"""A change that its own round could not prove gets this many more tries in a run, each on other nodes."""


def late_test(standing: Standing, unproved: Unproved) -> tuple[list[Wrapped], list[Target]]:
    """The work, if a test can run now, and the nodes that came into question."""
    context = standing.context
    if not standing.runs_tests:
        return [Wrapped(Work(Phase.PROVE, (testing.step(()),), (OnController((record.save(None),)),), ALWAYS))], []
    among = [*hosts_in(unproved.nodes), *standing.suspects] if unproved.nodes else None
    candidates = _candidates(standing)
    if unproved.passed_elsewhere and (own := candidates.one_of_each_kind(among)) and not testing.with_room(own):
        return [], own
    # A job from before the latest upgrade says nothing of it.
    done = list(takewhile(lambda step: step.action != "upgrade", reversed(context.done)))
    is_stale = len(done) < len(context.done) and all(step.action != TEST_JOB for step in done)
    tried = frozenset() if is_stale else context.tested.difference(standing.suspects)
    targets = _targets(_candidates(standing, tried) if tried else candidates, among) or _targets(candidates, among)
    tries = sum(step.target == _LATE for step in done)
    if not context.live or tries >= _TRIES or tried.issuperset(testing.with_room(targets)):
        return [], targets
    failed = replace(unproved, on_trial=fold(testing.with_room(targets)))
    left = unproved.left_for(candidates.of_full_kinds(among))
    work = _test(standing, unproved, targets, _LATE, record.save_verdict(left, unproved.closed, failed))
    return [Wrapped(replace(work, restore_points=() if unproved.has_failed else unproved.points))], targets


def after_rollback(standing: Standing) -> Iterator[Work]:
    """Resume what the change drained, and see whether jobs run again."""
    context, unproved, name = standing.context, standing.unproved, standing.context.rollback_name
    if not (unproved and context.live) or any(step.target == name for step in context.done):
        return
    names = [point.name for point in unproved.points]
    older = unproved.points[names.index(name) + 1 :] if name in names else unproved.points
    among = [*hosts_in(unproved.on_trial), *standing.suspects]
    targets = _targets(_candidates(standing), among) if standing.runs_tests else []
    untested = replace(unproved, points=older).closed if older else None
    failed = replace(unproved, on_trial=fold(testing.with_room(targets)), has_failed=not older)
    yield _test(standing, unproved, targets, name, record.save_verdict(unproved.after_rollback, untested, failed))


def _candidates(standing: Standing, without: Collection[str] = ()) -> Candidates:
    return Candidates(standing.context, standing.transition.final, standing.suspects, without)


def _targets(candidates: Candidates, among: Sequence[str] | None) -> list[Target]:
    return [*(candidates.one_of_each_kind(among) or candidates.one_of_each_kind()), *candidates.in_clouds()]


def _test(standing: Standing, unproved: Unproved, targets: Sequence[Target], name: str, verdict: Operation) -> Work:
    """The nodes stay reserved after a failure, as the rollback that follows has yet to mend them."""
    context, config, suspects = standing.context, standing.transition.final, fold(standing.suspects)
    free = testing.with_room(targets)
    begin = [record.save(replace(unproved, on_trial=fold(free)))]
    begin += testing.reserve(context, config, {*free, *standing.suspects})
    steps = [testing.step(targets, name)]
    if suspects:
        begin.append({"op": "resume_nodes", "nodes": suspects})
        steps.insert(0, Step("resume-node", suspects, "a job drained it under a change that was not proved"))
    tests = testing.full_test(context, config, targets, fatal=False)
    stages = (OnController(tuple(begin)), *tests, OnController((verdict, testing.RELEASE)))
    return Work(Phase.PROVE, tuple(steps), stages, ALWAYS)
