"""A plan or a result in words, for the command line and for playbooks alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from muster.text import count, job_list, some

Steps = Sequence[Mapping[str, Any]]
_COMMAND = "run"
"""The action of a role's Command, whose target says it all: "start MariaDB"."""
_HEADLINE_TARGETS = 3
_JOBS_SHOWN = 20
_DIFF_STYLES = {"+": "green", "-": "red"}


class Line(NamedTuple):
    text: str
    style: str = ""


def headline(steps: Steps) -> str:
    targets: dict[str, list[str]] = {}
    for step in steps:
        name = step["target"] if step["action"] == _COMMAND else step["target"].rpartition("/")[2]
        targets.setdefault(step["action"], []).append(name)
    unique = {action: list(dict.fromkeys(names)) for action, names in targets.items()}
    return "; ".join(
        ("" if action == _COMMAND else f"{action} ") + some(names, _HEADLINE_TARGETS)
        for action, names in unique.items()
    )


def step_lines(steps: Steps, diffs: bool) -> Iterator[Line]:
    width = max((len(step["action"]) for step in steps), default=0)
    for index, step in enumerate(steps):
        if not index or steps[index - 1]["cluster"] != step["cluster"]:
            yield Line(f"{step['cluster']}:", "bold")
        where = f" on {step['hosts']}" if step["hosts"] else ""
        text = f"  {step['action']:{width}}  {step['target']}{where}: {step['reason']}"
        if step["action"] == _COMMAND:
            text = f"  {step['target']}{where}"
        yield Line(text, "yellow" if step["removes"] else "")
        for line in step["diff"].splitlines()[2:] if diffs else ():
            yield Line(f"      {line}", _DIFF_STYLES.get(line[:1], "dim"))


def problem_lines(result: Mapping[str, Any]) -> Iterator[Line]:
    refused = "refused" if result["applied"] else "apply would refuse"
    for label, key in ((refused, "refusals"), ("error", "errors")):
        yield from (Line(f"{label}: {item['cluster']}: {item['message']}", "red") for item in result[key])


def result_lines(result: Mapping[str, Any], diffs: bool) -> Iterator[Line]:
    """All but the problems. The steps of an apply have been shown as it went."""
    steps, pending = result["steps"], result["pending"]
    yield from (Line(warning, "yellow") for warning in result["warnings"])
    if not result["applied"]:
        yield from step_lines(steps, diffs)
    for item in pending:
        jobs = f" (in the way: {job_list(item['jobs'], _JOBS_SHOWN)})" if item["jobs"] else ""
        yield Line(f"pending: {item['cluster']}: {item['target']} {item['reason']}{jobs}", "yellow")
    yield from (Line(f"note: {item['cluster']}: {item['message']}") for item in result["notes"])
    waits = f" {count(len(pending), 'change')} pending; a later apply goes on from here." if pending else ""
    if not result["applied"]:
        if steps or not result["errors"]:
            yield Line((f"{count(len(steps), 'step')} to do." if steps else "Nothing to do.") + waits, "bold")
    elif result["exit_code"]:
        yield Line(f"Failed after {count(len(steps), 'step')}." if steps else "Failed.", "bold")
    else:
        yield Line((f"{count(len(steps), 'step')} done." if steps else "Nothing to do.") + waits, "bold green")
    for item in result["proof"]:
        cluster = f"{item['cluster']}: " if len(result["proof"]) > 1 else ""
        yield Line(cluster + item["message"], {True: "green", False: "yellow", None: ""}[item["proved"]])
