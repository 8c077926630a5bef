"""What a run proved with test jobs, in one line for each cluster."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from muster.run.report.wording import headline
from muster.run.state import ClusterRun, Run
from muster.slurm.hostlist import expand, fold

Tests = Sequence[Mapping[str, Any]]


def verdicts(run: Run) -> list[dict[str, Any]]:
    """`proved` is None where no test job was needed, and in a plan."""
    found = ((name, verdict(cluster_run, run.request.plan_only)) for name, cluster_run in run.clusters.items())
    return [{"cluster": name, "proved": proved, "message": text} for name, (proved, text) in found if text]


def lasting(cluster_run: ClusterRun) -> list[str]:
    steps = cluster_run.plan.proof.lasting if cluster_run.plan.proof else ()
    listed = headline([{"action": step.action, "target": step.target} for step in steps])
    return [f"if a test job fails, this cannot be put back: {listed}"] if steps else []


def verdict(cluster_run: ClusterRun, plan_only: bool, with_work: bool = False) -> tuple[bool | None, str]:
    """`with_work` counts the round under way as done."""
    note, tests = cluster_run.plan.proof, cluster_run.tests[-1] if cluster_run.tests else ()
    ran = [test for test in tests if "user" in test]
    if (cluster_run.plan.refusals or cluster_run.plan.errors) and not cluster_run.done and not cluster_run.errors:
        return None, ""
    if plan_only:
        return None, (note.forecast or (note.untested if note.is_due else "")) if note else ""
    if cluster_run.rolling_back:
        restored = passed(tests) if ran else "no test job ran"
        return False, f"Not proved: the change failed and was put back. After that, {restored}."
    if cluster_run.errors:
        return False, "Not proved: the run failed." if note else ""
    if ran and note and note.full:
        full = set(expand(note.full))
        others = passed([test for test in tests if "user" in test or test["node"] not in full])
        return False, f"Not proved on {note.full}, where no node has room. Elsewhere, {others}."
    if ran and not (note and note.is_due and not cluster_run.closing):
        return True, f"Proved: {passed(tests)}."
    if tests and not ran:
        later = " A later apply tries again." if note else ""
        return False, f"Not proved: no test job could run on {_not_run(tests)}.{later}"
    if note and (note.is_due or cluster_run.done or with_work):
        return (False if note.untested.startswith("Not proved") else None), note.untested
    return None, ""


def passed(tests: Tests) -> str:
    ran = [test for test in tests if "user" in test]
    users = " and ".join(sorted({test["user"] for test in ran}))
    commands = "sbatch and srun" if any(test["batch"] for test in ran) else "srun"
    gpus = fold({test["node"] for test in ran if test["gpu"]})
    text = (
        f"test jobs ran as {users} from {ran[0]['from']}, through {commands}, on {fold({test['node'] for test in ran})}"
    )
    text += f", with a GPU on {gpus}" if gpus else ""
    return text + (f"; none could run on {missed}" if (missed := _not_run(tests)) else "")


def _not_run(tests: Tests) -> str:
    nodes: dict[str, list[str]] = defaultdict(list)
    for test in tests:
        if "not_run" in test:
            nodes[test["not_run"]].append(test["node"])
    return ", ".join(f"{fold(names)} ({why})" for why, names in nodes.items())
