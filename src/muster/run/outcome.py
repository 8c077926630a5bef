"""A run's plan and result, as JSON data."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from typing import Any

from muster.errors import InputError, MusterError
from muster.plan.model import Phase, Step, Work
from muster.run import calls, status_wording, wording
from muster.run.calls import Console
from muster.run.state import ClusterRun, Run
from muster.slurm.hostlist import fold


def _step(cluster: str, step: Step) -> dict[str, Any]:
    diff = ""
    if step.before is not None and step.after is not None:
        lines = unified_diff(
            step.before.splitlines(), step.after.splitlines(), step.target, step.target, lineterm="", n=1
        )
        diff = "".join(f"{line}\n" for line in lines)
    return {
        "cluster": cluster,
        "action": step.action,
        "target": step.target,
        "reason": step.reason,
        "hosts": fold(step.hosts),
        "diff": diff,
        "removes": step.removes,
    }


def wire(cluster: str, work: Iterable[Work]) -> list[dict[str, Any]]:
    return [_step(cluster, step) for item in work for step in item.steps]


def _summary(run: Run, steps: list[dict[str, Any]]) -> dict[str, Any]:
    clusters = run.clusters.items()

    def said(messages: Iterable[tuple[str, Iterable[str]]]) -> list[dict[str, str]]:
        return [{"cluster": name, "message": text} for name, texts in messages for text in dict.fromkeys(texts)]

    return {
        "steps": steps,
        "pending": [
            {"cluster": name, "target": item.target, "jobs": list(item.jobs), "reason": item.reason}
            for name, own in clusters
            for item in own.plan.pending
        ],
        "refusals": said((name, own.plan.refusals) for name, own in clusters),
        "errors": said((name, _errors(run, own)) for name, own in clusters),
        "notes": said((name, (*own.notes, *own.plan.notes)) for name, own in clusters),
        "warnings": list(run.warnings),
    }


def _errors(run: Run, own: ClusterRun) -> Iterator[str]:
    yield from (*own.errors, *own.plan.errors, *own.plan.faults)
    yield from (
        f"{host}: {cause}" for host, cause in own.lost.items() if not any(cause in said for said in own.plan.faults)
    )
    if own.finished and not run.request.plan_only and not (own.errors or own.plan.errors or own.plan.refusals):
        if stuck := wire(own.cluster.name, own.plan.work):
            yield f"this could not be done yet: {wording.headline(stuck)}"
        if run.request.options.wait and own.plan.pending:
            yield f"the wait is over, and {', '.join(item.target for item in own.plan.pending)} is still pending"


def planned(run: Run) -> dict[str, Any]:
    shown = {
        name: (work for work in own.plan.work if work.phase is not Phase.WAIT) for name, own in run.clusters.items()
    }
    return _summary(run, [step for name, work in shown.items() for step in wire(name, work)])


def announce(run: Run, console: Console) -> None:
    plan = planned(run)
    calls.emit(run.request, "plan", **plan)
    if plan["steps"]:
        console.show("\n".join(line.text for line in wording.step_lines(plan["steps"], diffs=False)))


def _exit_code(run: Run, result: dict[str, Any]) -> int:
    if run.bad_input:
        return InputError.exit_code
    failed = result["errors"] or (result["refusals"] and not run.request.plan_only)
    return MusterError.exit_code if failed else 0


def conclude(run: Run, console: Console) -> dict[str, Any]:
    request = run.request
    for own in run.clusters.values():
        if own.rolling_back and not own.plan.errors:
            own.notes.append("the last good configuration is running")
    if request.plan_only:
        result = planned(run)
    else:
        made = {name: own.machines.plan.steps if own.machines.ready else () for name, own in run.clusters.items()}
        steps = (_step(name, step) for name, own in run.clusters.items() for step in (*made[name], *own.done))
        result = _summary(run, [step for step in steps if step["action"] != "wait"])
    result |= {
        "applied": not request.plan_only,
        "reports": [own.plan.report for own in run.clusters.values() if own.plan.report is not None],
        "exit_code": _exit_code(run, result),
    }
    calls.emit(request, "result", **result)
    if request.options.job == "status":
        flag = request.options.flag
        lines = status_wording.status_lines(result["reports"], nodes=flag("nodes"), jobs=flag("jobs"))
        console.show("\n".join(line.text for line in lines))
    elif not result["reports"]:
        console.show("\n".join(line.text for line in wording.result_lines(result, diffs=False)))
    return result
