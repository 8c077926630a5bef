"""Run one of the collection's playbooks, and follow its events."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import typer

from muster.cli import ansible_process
from muster.cli.options import Target
from muster.cli.output import say, tell
from muster.errors import InputError, MusterError
from muster.run import wording

Result = dict[str, Any]
_LOG_LINES = 25


def run_playbook(
    name: str, target: Target, *, ask: bool = False, limit: str | None = None, **choices: object
) -> Result:
    """Each choice becomes the variable `muster_NAME`, unless it is None or false. `ask` is for before a removal."""
    choices["cluster"] = target.clusters
    _refuse_blanks({**choices, "limit": limit})
    with tempfile.TemporaryDirectory(prefix="muster-") as temporary:
        folder = Path(temporary)
        events, log, variables = folder / "events", folder / "log", folder / "variables.yml"
        events.touch()
        choices |= {"events": events, "confirm": ask and sys.stdin.isatty()}
        given = {f"muster_{key}": value for key, value in choices.items() if value}
        variables.write_text(_as_yaml({"config": target.config, "lab": target.lab, **given}))
        with log.open("w") as log_file:
            output = sys.stderr if target.verbose else log_file
            with ansible_process.start(name, target, limit, variables, output) as process:
                result = _await_result(events, process, target)
        if result is None:
            if limit:
                _check_input(target)
            said = "\n".join(line for line in log.read_text().splitlines()[-_LOG_LINES:] if line.strip())
            raise MusterError(f"ansible-playbook stopped early, with status {process.returncode}\n{said}".strip())
        return result


def finish(result: Result, diffs: bool = False) -> NoReturn:
    say(wording.result_lines(result, diffs))
    exit_with(result)


def exit_with(result: Result) -> NoReturn:
    say(wording.problem_lines(result), error=True)
    raise typer.Exit(result["exit_code"])


def _refuse_blanks(choices: Mapping[str, object]) -> None:
    """`--nodes "$UNSET"` would otherwise mean every node."""
    for name, value in choices.items():
        values = value if isinstance(value, list) else [value]
        if any(isinstance(text, str) and not text.strip(", ") for text in values):
            raise InputError(f"--{name.replace('_', '-')} is empty; give it a value, or leave it out")


def _check_input(target: Target) -> None:
    """With --limit the inventory plugin reads the file first, and Ansible buries what it says among its own errors."""
    from muster.lab.site import existing_lab
    from muster.site.load import read_site

    read_site(target.config).select(target.clusters or ())
    if target.lab:
        existing_lab(target.config)


def _as_yaml(variables: Mapping[str, object]) -> str:
    """Marked so that Ansible takes no value for a template."""
    texts = {name: ",".join(value) if isinstance(value, list) else str(value) for name, value in variables.items()}
    return "".join(f"{name}: !unsafe {json.dumps(text, ensure_ascii=False)}\n" for name, text in texts.items())


def _await_result(events: Path, process: "subprocess.Popen[bytes]", target: Target) -> Result | None:
    result = None
    try:
        for event in _follow(events, process):
            result = _handle(event, events.parent, target) or result
    except BaseException:
        process.terminate()
        raise
    return result


def _follow(events: Path, process: "subprocess.Popen[bytes]") -> Iterator[Result]:
    with events.open() as file:
        unread, ended = "", False
        while not ended:
            time.sleep(0.01)
            ended = process.poll() is not None
            *lines, unread = (unread + file.read()).split("\n")
            yield from map(json.loads, lines)


def _handle(event: Result, folder: Path, target: Target) -> Result | None:
    match event.pop("event"):
        case "progress" if not target.verbose:
            tell(f"> {event['text']}")
        case "plan":
            say(wording.step_lines(event["steps"], diffs=False))
        case "question":
            agreed = typer.confirm("This removes something. Go on?", err=True)
            (folder / "draft").write_text("yes" if agreed else "no")
            (folder / "draft").rename(folder / "answer")
        case "failure":
            raise (InputError if event["exit_code"] == InputError.exit_code else MusterError)(event["message"])
        case "result":
            return event
    return None
