"""What a plan has the controller do. Each operation is a method, and a request lists them in order."""

from __future__ import annotations

import contextlib
import hashlib
import json
import re
import socket
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from . import controller_state, files, listening, slurm_output
from .controller_state import Outdated
from .manifest import HOST_LOCK, Manifest
from .preview import daemons, rehearsal
from .process import HostError, attempt, error_text, wait_until
from .proof import controller_address, jobs, logs, reservation, verification
from .records import archive, history
from .slurm import Slurm

_RETRY_SECONDS = 0.1


def operate(request: dict[str, Any]) -> dict[str, Any]:
    slurm = Slurm(request["slurm"])
    operations = Operations(slurm, request["holder"], set(request.get("lost", ())), request.get("findings", ()))
    controller_state.take_lock(request["holder"], request.get("replaces"))
    reservation.renew(slurm)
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
    return {"notes": operations.notes, "findings": operations.findings}


class Operations:
    def __init__(
        self, slurm: Slurm, holder: dict[str, Any], lost: set[str], findings: Sequence[dict[str, Any]] = ()
    ) -> None:
        self._slurm = slurm
        self._holder = holder
        self._lost = lost
        self._since = time.time()
        self._earlier_findings = findings
        self.notes: list[str] = []
        self.findings: list[dict[str, Any]] = []

    def keep_lock(self) -> None:
        controller_state.renew_lock(self._holder)

    def hold_lock(self, seconds: float) -> None:
        controller_state.renew_lock(self._holder, seconds)

    def run_long(self, script: str, doing: str, seconds: float) -> None:
        self.hold_lock(seconds)
        result = attempt(["timeout", "--verbose", str(seconds), "sh", "-s"], script)
        if result.returncode:
            raise HostError(f"could not {doing}: {error_text(result)}")

    def unlock(self) -> None:
        self.release_nodes()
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

    def record_run(self, texts: dict[str, str], completes: str = "") -> None:
        """`completes` is the run's own file, which gets what this round has found out since its plan."""
        if completes:
            tests = [{"from": socket.gethostname(), **item} for item in (*self._earlier_findings, *self.findings)]
            entry = {**json.loads(texts[completes]), "tests": [test for test in tests if "node" in test]}
            texts = {**texts, completes: json.dumps({**entry, "outcome": "failed"} if self._lost else entry)}
        self.findings += history.write(texts)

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

    def unpack_release(self, name: str, version: str, names: list[str]) -> None:
        daemons.Preview(self._slurm, name, version).unpack(names)

    def rehearse_conversion(self, name: str, version: str, dbd_conf: str, user: str) -> None:
        self.notes.append(rehearsal.rehearse(daemons.Preview(self._slurm, name, version), dbd_conf, user))

    def preview_slurmdbd(self, name: str, version: str, archive: str) -> None:
        seconds = daemons.Preview(self._slurm, name, version).start_slurmdbd(archive)
        self.notes.append(f"slurmdbd was down for {seconds:.1f} s")

    def preview_slurmctld(self, name: str, version: str, state_dir: str, user: str) -> None:
        daemons.Preview(self._slurm, name, version).start_slurmctld(state_dir, user)

    def end_preview(self) -> None:
        daemons.end(self._slurm)

    def run(
        self, argv: list[str], doing: str, stdin: str = "", harmless: str = "", outdated: str = "", tries: int = 1
    ) -> None:
        """A Slurm command, or a program by its full path. `harmless` and `outdated` are patterns for its errors."""
        for tried in range(tries):
            if tried:
                time.sleep(_RETRY_SECONDS)
            result = self._slurm.attempt(*argv, stdin=stdin)
            if not result.returncode:
                return
            said = result.stderr + result.stdout
            if outdated and re.search(outdated, said):
                raise Outdated(f"could not yet {doing}: {error_text(result)}")
            if harmless and re.search(harmless, said):
                return
        raise HostError(f"could not {doing}: {error_text(result)}")

    def expect_no_jobs(self, queues: list[str], nodes: list[str], at_all: bool) -> None:
        """The second look, just before a switch."""
        queued = slurm_output.jobs(self._slurm.query("jobs"))
        used = ",".join({part for job in queued for part in (job.nodes, job.named) if part}) if nodes else ""
        # Through standard input, as the list can be longer than a command line.
        busy = self._slurm.attempt("scontrol", stdin=f"show hostnames {used}\n").stdout.split() if used else []
        named = {queue for job in queued for queue in job.queues.split(",")}
        if (at_all and queued) or named.intersection(queues) or set(busy).intersection(nodes):
            raise Outdated("a job arrived")

    def expect_none_running(self) -> None:
        if any(job.nodes for job in slurm_output.jobs(self._slurm.query("jobs"))):
            raise Outdated("a job started")

    def expect_reasons(self, reasons: dict[str, str]) -> None:
        verification.expect_reasons(self._slurm, reasons)

    def check_files(self, texts: dict[str, str]) -> None:
        """Has the installed Slurm parse the new slurm.conf before it replaces the live one."""
        with tempfile.TemporaryDirectory(dir="/run") as directory:
            files.write([files.Content(f"{directory}/{name}", text.encode()) for name, text in texts.items()])
            result = self._slurm.attempt("scontrol", "show", "hostnames", "n1", conf=f"{directory}/slurm.conf")
            if result.returncode:
                said = error_text(result).replace(directory, self._slurm.directory)
                raise HostError(f"Slurm refuses the new slurm.conf: {said}")

    def stop(self) -> None:
        self._slurm.command("stop", "slurmctld")

    def restart(self) -> None:
        self._since = time.time()
        self._slurm.command("restart", "slurmctld")
        verification.await_controller(self._slurm, self._since)
        self._clear_pending("restart", "reload")

    @staticmethod
    def _clear_pending(*actions: str) -> None:
        """slurmctld has now done these, so they are no longer pending."""
        with files.exclusive(HOST_LOCK):
            manifest = Manifest()
            if manifest.pending_restarts.get("slurmctld") in actions:
                del manifest.pending_restarts["slurmctld"]
                manifest.save()

    def reconfigure(self) -> None:
        drops_requests = True
        with contextlib.suppress(HostError):
            self._slurm.note_own_reasons()
            drops_requests = self._slurm.reconfigures_in_place()
        self._since = time.time()
        with listening.clients_held("slurmctld") if drops_requests else contextlib.nullcontext():
            result = self._slurm.attempt("scontrol", "reconfigure")
        if result.returncode:
            said = self._slurm.recent_errors("slurmctld", self._since)
            raise HostError(f"slurmctld did not take the new configuration: {said or error_text(result)}")
        verification.await_controller(self._slurm, self._since)
        self._clear_pending("reload")

    def verify(
        self,
        partitions: dict[str, dict[str, str]],
        nodes: list[str],
        recovering: list[str],
        resume: list[str],
        drained: Sequence[list[str]] = (),
    ) -> None:
        """`recovering` nodes get a moment, but may fail. `resume` go back in service once they have registered.

        Each group of `drained` has a new definition that no node in service has.
        """
        verification.await_controller(self._slurm, self._since)
        verification.expect_partitions(self._slurm, partitions)
        found = verification.await_nodes(self._slurm, [node for node in nodes if node not in self._lost])
        for group in drained:
            verification.expect_one_accepted(self._slurm, group)
        if recovering:
            found = verification.let_recover(self._slurm, recovering)
        elif drained:
            found = self._slurm.nodes()
        self.findings += ({"warning": text} for text in verification.give_reasons_back(self._slurm, found))
        verification.resume(self._slurm, found, [node for node in resume if node not in self._lost])

    def reserve_nodes(self, nodes: str, user: str, seconds: int, cluster: str) -> None:
        reservation.make(self._slurm, nodes, user, seconds, cluster)

    def release_nodes(self) -> None:
        reservation.end(self._slurm)

    def resume_nodes(self, nodes: str) -> None:
        argv = ["scontrol", "update", f"NodeName={nodes}", "State=RESUME"]
        self.run(argv, f"resume {nodes}", harmless="Invalid node state")
        self._slurm.await_resumed()

    def test_jobs(self, **request: Any) -> None:
        self.findings += jobs.run(self._slurm, **request)

    def check_queues(self, queues: list[str]) -> None:
        jobs.check_queues(self._slurm, queues)

    def check_address(self, address: str, port: int) -> None:
        controller_address.check(address, port)

    def show_new_errors(self, since: float, gone: Sequence[str] = ()) -> None:
        self.findings += logs.new_errors(self._slurm, "slurmctld", since, gone)

    def record_proof(self, key: str, proved: Any, untested: Any, failed: Any) -> None:
        """Keeps the value that fits this round's test jobs, which may have run from another host."""
        findings = [*self._earlier_findings, *self.findings]
        if failure := jobs.failure(findings):
            self.remember(key, failed)
            raise HostError(failure)
        self.remember(key, proved if any("user" in finding for finding in findings) else untested)

    def drain_on_failure(self, nodes: str, reason: str, remedy: str) -> None:
        """If one of this round's test jobs has failed."""
        if failure := jobs.failure([*self._earlier_findings, *self.findings]):
            self.run(["scontrol", "update", f"NodeName={nodes}", "State=DRAIN", f"Reason={reason}"], f"drain {nodes}")
            raise HostError(f"{failure}\n{nodes} stays drained. {remedy}")

    def wait(self, job_sets: list[list[str]], seconds: float) -> None:
        """Until every job of one of the sets has ended, or the time is up."""

        def obstacle() -> str:
            self.keep_lock()
            try:
                left = {job.id.partition("_")[0] for job in slurm_output.jobs(self._slurm.query("jobs"))}
            except HostError:
                return "no answer"
            return "jobs" if all(left.intersection(job.partition("_")[0] for job in ids) for ids in job_sets) else ""

        wait_until(obstacle, seconds, longest_pause=2)
