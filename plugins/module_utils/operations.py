"""What a plan has the controller do. Each operation is a method, and a request lists them in order."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import tempfile
import time
from typing import Any

from . import archive, controller_state, files, slurm_output, units
from .controller_state import Outdated
from .manifest import Manifest
from .process import HostError, attempt, complaint, wait_until
from .slurm import Slurm

_ANSWER_SECONDS = 120
_REGISTER_SECONDS = 120
_INVALID_SECONDS = 10
"""How long a refused registration may stand before it counts: the node may be about to send a new one."""


def operate(request: dict[str, Any]) -> dict[str, Any]:
    operations = Operations(Slurm(request["slurm"]), request["holder"], set(request.get("lost", ())))
    controller_state.take_lock(request["holder"], request.get("replaces"))
    try:
        for operation in request["operations"]:
            arguments = dict(operation)
            name = arguments.pop("op")
            # What a killed run left going here ends first, and cannot go on once its lock is taken over.
            with contextlib.nullcontext() if name == "wait" else files.exclusive("/run/muster/control.lock"):
                operations.keep_lock()
                getattr(operations, name)(**arguments)
    except Outdated as reason:
        return {"outdated": str(reason), "notes": operations.notes}
    return {"notes": operations.notes}


class Operations:
    def __init__(self, slurm: Slurm, holder: dict[str, Any], lost: set[str]) -> None:
        self._slurm = slurm
        self._holder = holder
        self._lost = lost
        self._since = time.time()
        self.notes: list[str] = []

    def keep_lock(self) -> None:
        controller_state.renew_lock(self._holder)

    def hold_lock(self, seconds: float) -> None:
        controller_state.renew_lock(self._holder, seconds)

    def run_long(self, script: str, doing: str, seconds: float) -> None:
        self.hold_lock(seconds)
        result = attempt(["timeout", "--verbose", str(seconds), "sh", "-s"], script)
        if result.returncode:
            raise HostError(f"could not {doing}: {complaint(result)}")

    def unlock(self) -> None:
        controller_state.release_lock(self._holder)

    def expect_state(self, digest: str) -> None:
        if hashlib.sha256(controller_state.read_state().encode()).hexdigest() != digest:
            raise Outdated("another apply ran in the meantime")

    def save(self, changes: dict[str, Any], snapshot: bool = False) -> None:
        """The snapshot of live partitions is what later shows a change made with scontrol."""
        live = {"partitions": slurm_output.partitions(self._slurm.query("partitions"))} if snapshot else {}
        controller_state.save_state({**changes, **live})

    def remember(self, key: str, value: Any) -> None:
        controller_state.remember(key, value)

    def make_secret(self, name: str, size: int, text: bool, seed_file: str, replace: bool = False) -> None:
        controller_state.make_secret(name, size, text, seed_file, replace)

    def back_up(
        self, path: str, about: dict[str, str], places: dict[str, str], lenient: bool = False, for_login: bool = False
    ) -> None:
        archive.make(path, about, places, lenient, for_login)
        if not for_login:
            self.notes.append(f"the cluster as it was is in {path} on the controller")

    def restore_keys(self, path: str, mark: str) -> None:
        archive.restore_keys(path, mark)

    def restore_slurm(self, path: str, places: dict[str, str], overwrite: bool) -> None:
        self.notes += archive.restore_slurm(path, places, overwrite)

    def run(self, argv: list[str], doing: str, stdin: str = "", harmless: str = "", outdated: str = "") -> None:
        """A Slurm command, or a program by its full path. The last two are patterns for its complaint."""
        result = self._slurm.attempt(*argv, stdin=stdin)
        said = result.stderr + result.stdout
        if result.returncode and outdated and re.search(outdated, said):
            raise Outdated(f"could not yet {doing}: {complaint(result)}")
        if result.returncode and not (harmless and re.search(harmless, said)):
            raise HostError(f"could not {doing}: {complaint(result)}")

    def expect_no_jobs(self, queues: list[str], nodes: list[str], at_all: bool) -> None:
        """The second look, just before a switch."""
        jobs = slurm_output.jobs(self._slurm.query("jobs"))
        used = ",".join({part for job in jobs for part in job[3:5] if part}) if nodes else ""
        # Through standard input, as the list can be longer than a command line.
        busy = self._slurm.attempt("scontrol", stdin=f"show hostnames {used}\n").stdout.split() if used else []
        named = {queue for job in jobs for queue in job[2].split(",")}
        if (at_all and jobs) or named.intersection(queues) or set(busy).intersection(nodes):
            raise Outdated("a job arrived")

    def check_files(self, texts: dict[str, str]) -> None:
        """Has the installed Slurm parse the new slurm.conf before it replaces the live one."""
        with tempfile.TemporaryDirectory(dir="/run") as directory:
            files.write([files.Content(f"{directory}/{name}", text.encode()) for name, text in texts.items()])
            result = self._slurm.attempt("scontrol", "show", "hostnames", "n1", conf=f"{directory}/slurm.conf")
            if result.returncode:
                said = complaint(result).replace(directory, self._slurm.directory)
                raise HostError(f"Slurm refuses the new slurm.conf: {said}")

    def stop(self) -> None:
        units.command("stop", "slurmctld")

    def restart(self) -> None:
        self._since = time.time()
        units.command("restart", "slurmctld", self._slurm.logs["slurmctld"])
        self._await_answer()
        self._settle("restart", "reload")

    @staticmethod
    def _settle(*debts: str) -> None:
        with files.exclusive("/run/muster/host.lock"):
            manifest = Manifest()
            if manifest.owed.get("slurmctld") in debts:
                del manifest.owed["slurmctld"]
                manifest.save()

    def reconfigure(self) -> None:
        self._since = time.time()
        result = self._slurm.attempt("scontrol", "reconfigure")
        if result.returncode:
            said = units.last_words("slurmctld", self._since, self._slurm.logs["slurmctld"])
            raise HostError(f"slurmctld did not take the new configuration: {said or complaint(result)}")
        self._await_answer()
        self._settle("reload")

    def _await_answer(self) -> None:
        def obstacle() -> str:
            if self._slurm.attempt("scontrol", "ping").stdout.count(" is UP"):
                with contextlib.suppress(HostError):
                    current = slurm_output.runs_local_file(self._slurm.query("config"))
                    return "" if current else "slurmctld answers, but does not run the new slurm.conf"
            if not units.is_active("slurmctld"):
                raise self._slurm.died("slurmctld", self._since)
            return "slurmctld does not answer"

        if found := wait_until(obstacle, _ANSWER_SECONDS):
            raise HostError(f"{found}: {units.last_words('slurmctld', self._since, self._slurm.logs['slurmctld'])}")

    def verify(
        self, partitions: dict[str, dict[str, str]], nodes: list[str], recovering: list[str], resume: list[str]
    ) -> None:
        """`recovering` nodes get a moment, but may fail. `resume` go back in service once they have registered."""
        self._await_answer()
        live = slurm_output.partitions(self._slurm.query("partitions"))
        if live.keys() != partitions.keys():
            raise HostError(f"the controller has the queues {sorted(live)}, not {sorted(partitions)}")
        for name, wanted in partitions.items():
            for key, value in wanted.items():
                if live[name].get(key) != value:
                    raise HostError(f"queue {name} has {key}={live[name].get(key)}, not {value}")
        found = self._await_nodes([node for node in nodes if node not in self._lost])
        if recovering:
            with contextlib.suppress(HostError):
                self._await_nodes(recovering, _INVALID_SECONDS * 2)
            found = slurm_output.nodes(self._slurm.query("nodes"))
        own = (f"{slurm_output.OWN_DRAIN} config change", *slurm_output.REGISTRATION_FAULTS)
        back = [name for name in resume if name in found and found[name]["reason"].startswith(own)]
        if back := [name for name in back if "INVALID_REG" not in found[name]["states"]]:
            self.run(["scontrol", "update", f"NodeName={','.join(back)}", "State=UNDRAIN"], "resume nodes")

    def _await_nodes(self, names: list[str], seconds: float = _REGISTER_SECONDS) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        started = time.monotonic()

        def obstacle() -> str:
            found.update(slurm_output.nodes(self._slurm.query("nodes")))
            bad = {name: found[name]["problem"] if name in found else "is unknown to the controller" for name in names}
            said = "; ".join([f"{name} {problem}" for name, problem in bad.items() if problem][:10])
            invalid = any("INVALID_REG" in found[name]["states"] for name in names if name in found)
            if invalid and time.monotonic() - started > _INVALID_SECONDS:
                raise HostError(said)
            return said

        if said := wait_until(obstacle, seconds):
            raise HostError(said)
        return found

    def test_job(self, queues: list[str], users: list[str]) -> None:
        """In the first queue, and as the first user, that the site's rules allow."""
        runuser = next(filter(os.path.exists, ("/usr/sbin/runuser", "/sbin/runuser")), "/usr/sbin/runuser")
        srun = [f"{self._slurm.prefix}/bin/srun", "--job-name=muster-test", "--chdir=/", "--time=1", "--nodes=1"]
        for queue in queues:
            for user in users:
                argv = [runuser, "--user", user, "--", *srun, f"--partition={queue}"]
                if not self._slurm.attempt(*argv, "--test-only", "true").returncode:
                    self.run([*argv, f"--immediate={_REGISTER_SECONDS}", "true"], f"run a test job in {queue}")
                    return
        self.notes.append("no test job was run: no queue on these hosts takes one from root or a declared user")

    def wait(self, job_sets: list[list[str]], seconds: float) -> None:
        """Until every job of one of the sets has ended, or the time is up."""

        def obstacle() -> str:
            self.keep_lock()
            try:
                left = {job[0].partition("_")[0] for job in slurm_output.jobs(self._slurm.query("jobs"))}
            except HostError:
                return "no answer"
            return "jobs" if all(left.intersection(job.partition("_")[0] for job in jobs) for jobs in job_sets) else ""

        wait_until(obstacle, seconds, longest_pause=2)
