"""Run one of the collection's playbooks, and follow its events."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import typer

from muster.cli.common import say, tell
from muster.errors import InputError, MusterError
from muster.paths import collection_root, collections_path
from muster.run import wording
from muster.run.tether import die_with_parent

Result = dict[str, Any]
_FORKS = "50"
_LOG_LINES = 25


@dataclass(frozen=True)
class Target:
    """Which site, and which part of it."""

    config: Path
    lab: bool = False
    clusters: Sequence[str] | None = None
    limit: str | None = None
    inventories: Sequence[str] | None = None
    verbose: int = 0


def run_playbook(name: str, target: Target, yes: bool = True, **variables: object) -> Result:
    """Each keyword becomes the variable `muster_NAME`, unless it is empty or false."""
    with tempfile.TemporaryDirectory(prefix="muster-") as temporary:
        folder = Path(temporary)
        events, log = folder / "events", folder / "log"
        events.touch()
        variables |= {"cluster": target.clusters, "events": events, "confirm": not yes and sys.stdin.isatty()}
        given = {f"muster_{key}": value for key, value in variables.items() if value}
        (folder / "variables.yml").write_text(_as_yaml({"config": target.config, "lab": target.lab, **given}))
        result: Result | None = None
        with log.open("w") as output, _start(name, target, folder, sys.stderr if target.verbose else output) as process:
            try:
                for event in _follow(events, process):
                    result = _handle(event, folder, target) or result
            except BaseException:
                process.terminate()
                raise
        if result is None:
            said = "\n".join(line for line in log.read_text().splitlines()[-_LOG_LINES:] if line.strip())
            raise MusterError(
                f"ansible-playbook ended with status {process.returncode} before the run did\n{said}".strip()
            )
        return result


def finish(result: Result, diffs: bool = False) -> NoReturn:
    say(wording.result_lines(result, diffs))
    say(wording.problem_lines(result), error=True)
    raise typer.Exit(result["exit_code"])


def _as_yaml(variables: Mapping[str, object]) -> str:
    """Marked so that Ansible takes no value for a template."""
    texts = {
        name: ",".join(value) if isinstance(value, list | tuple) else str(value) for name, value in variables.items()
    }
    return "".join(f"{name}: !unsafe {json.dumps(text, ensure_ascii=False)}\n" for name, text in texts.items())


def _start(name: str, target: Target, folder: Path, output: Any) -> "subprocess.Popen[bytes]":
    inventories = [
        *(target.inventories or ()),
        *([collection_root() / "inventories/muster.yml"] if target.limit else []),
    ]
    argv = [sys.executable, "-P", "-m", "ansible", "playbook", f"muster.hpc.{name}", "-e", f"@{folder}/variables.yml"]
    argv += [f"--inventory={inventory}" for inventory in inventories]
    argv += [f"--limit={target.limit}"] if target.limit else []
    argv += [f"-{'v' * (target.verbose - 1)}"] if target.verbose > 1 else []
    quiet = {"ANSIBLE_FORKS": _FORKS, "ANSIBLE_LOCALHOST_WARNING": "0", "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0"}
    # This copy of the collection goes first, so that one installed elsewhere cannot shadow it.
    paths = filter(None, (str(collections_path()), os.environ.get("ANSIBLE_COLLECTIONS_PATH")))
    own = {"ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(paths), "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1"}
    env = {**quiet, **os.environ, **own}
    return subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, preexec_fn=die_with_parent
    )


def _follow(events: Path, process: "subprocess.Popen[bytes]") -> Iterator[Result]:
    with events.open() as file:
        unread, ended = "", False
        while not ended:
            time.sleep(0.03)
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
