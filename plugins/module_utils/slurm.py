"""Slurm's commands and daemons on this host."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import subprocess
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from . import controller_state, files, listening, slurm_output, units, usage
from .process import HostError, attempt, error_text, wait_until

_INCLUDE = re.compile(r"^\s*include\s+(\S+)", re.IGNORECASE | re.MULTILINE)
_MAX_FILES = 200
_SLURMD_SECONDS = 90
_PING_SECONDS = 20
_SIGNED_KEY = "signed_by_slurm"
QUERIES = {
    "config": ("scontrol", "show", "config"),
    "partitions": ("scontrol", "--all", "--oneliner", "show", "partition"),
    "nodes": ("scontrol", "--all", "--oneliner", "show", "node"),
    "reservations": ("scontrol", "--oneliner", "show", "reservation"),
    "jobs": ("squeue", "--all", "--noheader", "--states=all", "--format", slurm_output.JOB_FORMAT),
}


def processes_named(name: str) -> list[str]:
    """Their folders in /proc."""
    found = []
    for process in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):
            found += [process] if files.read_text(f"{process}/comm").strip() == name else []
    return found


def _controller_program() -> str:
    for process in processes_named("slurmctld"):
        with contextlib.suppress(OSError):
            return os.readlink(f"{process}/exe").removesuffix(" (deleted)")
    return ""


def recorded_drains() -> dict[str, Any] | None:
    return controller_state.remembered().get(slurm_output.DRAINS_KEY)


def _nodes(text: str, slurm_user: str) -> dict[str, dict[str, Any]]:
    known = controller_state.remembered()
    return slurm_output.nodes(text, known.get(slurm_output.DRAINS_KEY), slurm_user, known.get(_SIGNED_KEY))


class Slurm:
    def __init__(self, paths: dict[str, str]) -> None:
        self.prefix = paths["prefix"]
        self.directory = paths["config_dir"]
        self.logs = {"slurmctld": paths["controller_log"], "slurmd": paths["node_log"]}
        self.env = {"SLURM_BITSTR_LEN": "0"}
        if os.path.exists(f"{self.directory}/slurm.conf"):
            self.env["SLURM_CONF"] = f"{self.directory}/slurm.conf"

    def attempt(
        self, program: str, *arguments: str, conf: str = "", stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        env = {**self.env, "SLURM_CONF": conf} if conf else self.env
        path = program if program.startswith("/") else f"{self.prefix}/bin/{program}"
        return attempt([path, *arguments], stdin, env, timeout=600)

    def query(self, name: str, conf: str = "") -> str:
        return self._output(QUERIES[name], conf)

    @cached_property
    def _first_config(self) -> str:
        return self.query("config")

    @property
    def _user(self) -> str:
        return slurm_output.slurm_user(self._first_config)

    def reconfigures_in_place(self) -> bool:
        """Later releases start a successor, which takes over the port."""
        return slurm_output.release(self._first_config) < (23, 11)

    def nodes(self) -> dict[str, dict[str, Any]]:
        return _nodes(self.query("nodes"), self._user)

    def note_own_reasons(self) -> None:
        """Before a reconfigure, which may forget that they are Slurm's."""
        found, user = self.nodes().items(), self._user
        own = {name: [node["reason"], node["set_at"]] for name, node in found if node["set_by"] == user} or None
        if own != controller_state.remembered().get(_SIGNED_KEY):
            controller_state.remember(_SIGNED_KEY, own)

    def _output(self, argv: Sequence[str], conf: str = "") -> str:
        result = self.attempt(*argv, conf=conf)
        if result.returncode:
            raise HostError(f"slurmctld does not answer: {error_text(result)}")
        return result.stdout

    def config_files(self) -> dict[str, str]:
        """The files on disk, with those that they include."""
        found: dict[str, str] = {}
        waiting = [f"{self.directory}/{name}.conf" for name in ("topology", "cgroup", "gres", "slurm")]
        cluster = ""
        while waiting and len(found) < _MAX_FILES:
            path = waiting.pop()
            if path not in found and os.path.isfile(path):
                text = found[path] = files.read_text(path)
                cluster = cluster or "".join(re.findall(r"(?im)^\s*ClusterName\s*=\s*([\w-]+)", text)[-1:]).lower()
                included = (name.replace("%c", cluster) for name in _INCLUDE.findall(text))
                waiting += [os.path.normpath(os.path.join(os.path.dirname(path), name)) for name in included]
        return found

    def observe(self, last_good: str) -> dict[str, Any]:
        """All of the live cluster or none of it: half a reply must not pass for an empty queue."""
        # Asking a controller that is not there takes many seconds.
        if program := _controller_program():
            return {"program": program, **self._ask(last_good)}
        return {"program": "", "live": None, "down_reason": "slurmctld is not running"}

    def _ask(self, last_good: str) -> dict[str, Any]:
        """A broken slurm.conf on disk stops the commands too, so they get a second try with the last good one."""
        try:
            return {"live": self._live(""), "down_reason": ""}
        except HostError as error:
            down_reason = str(error)
        if last_good and last_good != files.read_text(f"{self.directory}/slurm.conf"):
            import tempfile

            with tempfile.NamedTemporaryFile("w", dir="/run") as copy:
                copy.write(last_good)
                copy.flush()
                with contextlib.suppress(HostError):
                    return {"live": {**self._live(copy.name), "runs_files": False}, "down_reason": ""}
        return {"live": None, "down_reason": down_reason}

    def await_resumed(self, conf: str = "") -> None:
        """A node that is still silent afterwards is a fault for the plan to report."""
        wait_until(lambda: ",".join(slurm_output.just_resumed(self.query("nodes", conf))), _PING_SECONDS)

    def _query_all(self, conf: str) -> dict[str, str]:
        # Every call to every node imports this file, and only a controller gets here.
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(len(QUERIES)) as pool:
            return dict(pool.map(lambda name: (name, self.query(name, conf)), QUERIES))

    def _live(self, conf: str) -> dict[str, Any]:
        texts = self._query_all(conf)
        if slurm_output.just_resumed(texts["nodes"]):
            self.await_resumed(conf)
            texts = self._query_all(conf)
        return {
            "runs_files": slurm_output.runs_local_file(texts["config"]),
            "partitions": slurm_output.partitions(texts["partitions"]),
            "nodes": _nodes(texts["nodes"], slurm_output.slurm_user(texts["config"])),
            "jobs": slurm_output.jobs(texts["jobs"]),
            "reservations": slurm_output.reservations(texts["reservations"]),
        }

    def usage(self) -> dict[str, Any]:
        try:
            return usage.read(self._output) if _controller_program() else {"down_reason": "slurmctld is not running"}
        except HostError as error:
            return {"down_reason": str(error)}

    def recent_errors(self, daemon: str, since: float) -> str:
        return units.recent_errors(daemon, since, self.logs[daemon])

    def died(self, daemon: str, since: float) -> HostError:
        return HostError(f"{daemon} stopped: {self.recent_errors(daemon, since)}")

    def command(self, action: str, daemon: str) -> None:
        """Stops or restarts it, and drops no job's request."""
        # slurmd misses a SIGTERM that comes during its reconfigure, and systemd then waits 90 seconds to kill it.
        reminding = units.repeating_sigterm(daemon) if daemon == "slurmd" else contextlib.nullcontext()
        with listening.clients_held(daemon), reminding:
            units.command(action, daemon, self.logs[daemon])

    def ensure(self, daemon: str, restart: bool) -> None:
        """Returns once the daemon listens, which it does only after it has taken its configuration."""
        since = time.time() - (0 if restart else _SLURMD_SECONDS)
        if restart:
            # What follows gives the cause.
            with contextlib.suppress(HostError):
                self.command("restart", daemon)

        def obstacle() -> str:
            unit = units.show(daemon, "ActiveState", "MainPID")
            if unit.get("ActiveState") in ("failed", "inactive"):
                raise self.died(daemon, since)
            return "" if listening.ports(unit.get("MainPID", "0")) else f"{daemon} did not start"

        if found := wait_until(obstacle, _SLURMD_SECONDS):
            raise HostError(f"{found}: {self.recent_errors(daemon, since)}")
