"""`muster check` on the controller: `run SETTINGS [REPORT]`, or `watch SETTINGS` for the nodes that return."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import sys
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ansible_collections.muster.hpc.plugins.module_utils import slurm_output
from ansible_collections.muster.hpc.plugins.module_utils.process import HostError

from . import check_first_run as first_run
from . import check_verdicts as verdicts
from .check_jobs import Jobs, Node
from .check_on_node import FAILED, NOT_RUN, PASSED, Result

OWN_DRAIN = "check: "
_TAKES_JOBS = ("idle", "mixed", "allocated")
_REASON_LENGTH = 300
_WATCH_SECONDS, _HOLD_MINUTES, _RETURN_WAIT = 5, 30, 600
_UNTOUCHED = (slurm_output.FOR_A_CHANGE, slurm_output.FOR_AN_UPGRADE)
Report = dict[str, dict[str, Any]]


def _alike(nodes: Mapping[str, Node]) -> list[list[str]]:
    groups = defaultdict(list)
    for name, node in nodes.items():
        groups[node.kind].append(name)
    return list(groups.values())


def _test(jobs: Jobs, nodes: Mapping[str, Node], wait: float, reserved: bool) -> dict[str, dict[str, Result]]:
    alone = jobs.run({(name,): node for name, node in nodes.items()}, wait, reserved)
    found: dict[str, dict[str, Result]] = {}
    for names in _alike(nodes):
        found |= verdicts.with_slow_ones_failed({name: alone[name,] for name in names})

    def measure(pairs: Sequence[verdicts.Pair]) -> dict[verdicts.Pair, Result]:
        ended = jobs.run({pair: nodes[pair[0]] for pair in pairs}, wait)
        return {pair: next(iter(ended[pair].values())) for pair in pairs}

    able = {name: nodes[name] for name, own in found.items() if own["job"].outcome == PASSED and "mpi" not in own}
    for name, result in verdicts.bandwidths([] if reserved else _alike(able), measure).items():
        found[name]["mpi"] = result
    return verdicts.final(found)


def _take_out(jobs: Jobs, name: str, node: Node, own: Mapping[str, Result]) -> str:
    """Gives what was done. A reason that somebody has given it meanwhile stays."""
    if node.state not in _TAKES_JOBS:
        return f"it was {node.state} already"
    failures = "; ".join(f"{test}: {result.detail}" for test, result in own.items() if result.outcome == FAILED)
    reason = "".join(char if char.isprintable() else " " for char in failures.replace('"', "'"))[:_REASON_LENGTH]
    state = "POWER_DOWN_ASAP" if node.is_cloud else "DRAIN"
    done = jobs.attempt("scontrol", "update", f"NodeName={name}", f"State={state}", f"Reason={OWN_DRAIN}{reason}")
    return "it could not be drained" if done.returncode else "its VM is replaced" if node.is_cloud else "it is drained"


def _remember(path: str, report: Report) -> None:
    """A check that did not run keeps no node's earlier result from showing."""
    with open(f"{path}.lock", "w", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        earlier = {}
        with contextlib.suppress(OSError, ValueError):
            earlier = json.loads(Path(path).read_bytes())
        ran = {name: own for name, own in report.items() if own["outcome"] != NOT_RUN}
        _write(path, {**report, **earlier, **ran})


def _write(path: str, data: object) -> None:
    Path(f"{path}.new").write_text(json.dumps(data))
    os.replace(f"{path}.new", path)


def check(
    jobs: Jobs, names: Sequence[str] | None, wait: float, starts_vms: bool = False, reserved: bool = False
) -> Report:
    """With no names, all nodes but the cloud's that are off."""
    known = jobs.nodes()
    nodes = {name: node for name, node in known.items() if (node.state != "off" if names is None else name in names)}
    usable = (*_TAKES_JOBS, *["off"] * starts_vms)
    found = _test(jobs, {name: node for name, node in nodes.items() if node.state in usable}, wait, reserved)
    report, now = {}, jobs.nodes()
    for name, node in nodes.items():
        own = found.get(name) or {"job": Result(NOT_RUN, f"it is {node.state} {node.reason}".strip())}
        outcome = verdicts.outcome_of(own)
        report[name] = {
            "time": int(time.time()),
            "outcome": outcome,
            "action": _take_out(jobs, name, now.get(name, node), own) if outcome == FAILED else "",
            "tests": {test: result._asdict() for test, result in own.items()},
        }
    _remember(jobs.settings["results"], report)
    return report


class _Gate:
    """A reservation is put on each node as it goes out of service, so that once it is back only its test can start."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs, self._pool = jobs, ThreadPoolExecutor(64)
        self._testing: dict[str, Future[Report]] = {}
        self._renewed: dict[str, float] = {}

    def held(self) -> set[str]:
        shown = slurm_output.records(self._jobs.ask("scontrol", "--oneliner", "show", "reservation"), "ReservationName")
        names, prefix = (record["ReservationName"] for record, _ in shown), slurm_output.CHECK_RESERVATION
        return {name.removeprefix(prefix) for name in names if name.startswith(prefix)}

    def release(self, name: str) -> None:
        self._jobs.attempt("scontrol", "delete", f"ReservationName={slurm_output.CHECK_RESERVATION}{name}")

    def _hold(self, name: str, is_held: bool) -> None:
        """It lapses, so that a service that has died closes no node for long."""
        own = f"ReservationName={slurm_output.CHECK_RESERVATION}{name}", f"EndTime=now+{_HOLD_MINUTES}minutes"
        new = f"Nodes={name}", "StartTime=now", "Flags=IGNORE_JOBS,OVERLAP", f"Users={self._jobs.settings['user']}"
        if not is_held:
            self._jobs.attempt("scontrol", "create", *own, *new)
        elif time.monotonic() - self._renewed.get(name, -3600) > 300:
            self._renewed[name] = time.monotonic()
            if self._jobs.attempt("scontrol", "update", *own).returncode:
                self.release(name)

    def look(self) -> None:
        ended = [name for name, test in self._testing.items() if test.done()]
        rows = self._jobs.ask("sinfo", "--all", "--noheader", "--Node", "--list-reasons", "--format=%N|%E").splitlines()
        out, held = dict(row.partition("|")[::2] for row in rows), self.held()
        # One that has just been resumed has no reason, and cannot be tested until it answers.
        nodes = self._jobs.nodes() if held - out.keys() else {}
        away = out.keys() | {name for name, node in nodes.items() if node.state == "down"}
        for name in ended:
            test = self._testing.pop(name)
            # One that failed may have been resumed since.
            if not test.exception() and name not in away and test.result().get(name, {}).get("outcome") != FAILED:
                self.release(name)
                held.discard(name)
        due = {name for name, reason in out.items() if reason not in _UNTOUCHED}.intersection(
            self._jobs.settings["static"]
        )
        for name in due | held:
            self._hold(name, name in held)
        if back := sorted(held - away - self._testing.keys()):
            self._testing |= dict.fromkeys(
                back, self._pool.submit(check, self._jobs, back, _RETURN_WAIT, reserved=True)
            )


def _watch(gate: _Gate) -> None:
    while True:
        try:
            gate.look()
        except HostError as error:
            print(error, file=sys.stderr)
        time.sleep(_WATCH_SECONDS)


def main(action: str, path: str, report_path: str = "") -> int:
    settings = json.loads(Path(path).read_bytes())
    jobs = Jobs(settings)
    if action == "watch":
        _watch(_Gate(jobs))
    elif action == "release":
        with contextlib.suppress(HostError):
            for name in (gate := _Gate(jobs)).held():
                gate.release(name)
        return 0
    # So that its jobs are withdrawn.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        if command := settings.get("first_run"):
            (name,) = settings["nodes"]
            report = {
                name: first_run.run(jobs, name, command, lambda: check(jobs, [name], settings["wait"], True)[name])
            }
        else:
            report = check(jobs, settings.get("nodes"), settings["wait"], settings.get("starts_vms", False))
    except HostError as error:
        print(error, file=sys.stderr)
        return 1
    if report_path:
        _write(report_path, {"run": settings["run"], "nodes": report})
    failed = [name for name, own in report.items() if own["outcome"] not in (PASSED, NOT_RUN)]
    print(f"failed: {', '.join(failed)}" if failed else f"none of {len(report)} nodes failed")
    return int(bool(failed) and not report_path)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
