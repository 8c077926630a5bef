"""The new release, unpacked beside the installed one and laid over /usr for single daemons.

A host's Slurm packages can only be upgraded together. This way slurmdbd converts its database while the old slurmctld
serves, and slurmctld is down for two restarts and not for an installation.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import shutil
import subprocess
import time
from collections.abc import Sequence

from .. import files, listening, packages, units, upgrade
from ..controller_state import PREVIEWED, previewed
from ..process import HostError, attempt, error_text, run, wait_until
from ..slurm import Slurm

FOLDER = os.path.dirname(PREVIEWED)
_DAEMONS = ("slurmdbd", "slurmctld")
_START_SECONDS = 600


def _drop_in(daemon: str) -> str:
    """Not under /run: after a reboot, the old daemon could not read what the new one has written."""
    return f"/etc/systemd/system/{daemon}.service.d/muster-preview.conf"


class Preview:
    def __init__(self, slurm: Slurm, name: str, version: str) -> None:
        self.slurm, self.version, self.folder = slurm, version, f"{FOLDER}/{name}"
        self._tree, self._view = f"{self.folder}/tree", f"{self.folder}/usr"
        overlay = f"mount -t overlay overlay -o ro,lowerdir={self._tree}/usr:/usr {self._view}"
        self._mounting = f"mountpoint -q {self._view} || {overlay}"
        self.properties = [f"BindReadOnlyPaths={self._view}:/usr -/usr/local"]

    def unpack(self, names: list[str]) -> None:
        if not previewed():
            _remove_folders()
        for folder in (self._tree, self._view):
            os.makedirs(folder, exist_ok=True)
        packages.manager().unpack(names, self.version, self.folder, self._tree)
        os.chmod(f"{self._tree}/usr", 0o755)
        run(["sh", "-c", self._mounting], doing=f"lay Slurm {self.version} over the installed one")
        said = self._attempt(f"{self.slurm.prefix}/sbin/slurmctld", "-V")
        if f" {self.version[:5]}." not in said.stdout:
            raise HostError(f"the new packages do not give a slurmctld {self.version} that runs: {error_text(said)}")
        parsed = self._attempt(f"{self.slurm.prefix}/bin/scontrol", "show", "hostnames", "n1")
        if parsed.returncode:
            raise HostError(
                f"Slurm {self.version} refuses the running slurm.conf: {error_text(parsed)}. "
                "Nothing was upgraded; apply a file without that setting and with the old version first"
            )

    def _attempt(self, *argv: str) -> subprocess.CompletedProcess[str]:
        script = 'mount --bind "$0" /usr && exec "$@"'
        return attempt(["unshare", "--mount", "sh", "-c", script, self._view, *argv], env=self.slurm.env, timeout=120)

    def _use_for(self, daemon: str) -> None:
        lines = ["[Service]", f"ExecStartPre=+/bin/sh -c '{self._mounting}'", *self.properties, ""]
        files.make_parents(_drop_in(daemon))
        _note({**previewed(), daemon: self.version})
        files.write([files.Content(_drop_in(daemon), "\n".join(lines).encode())])
        upgrade.lift_guards()

    def start_slurmdbd(self, archive: str) -> float:
        """The seconds until it listens, which it does once the database is converted."""
        if "slurmdbd" in previewed():
            # That of a killed run may be converting still.
            with contextlib.suppress(HostError):
                await_listening("slurmdbd")
        self._use_for("slurmdbd")
        began = time.time()
        try:
            units.command("restart", "slurmdbd")
            await_listening("slurmdbd", began)
        except HostError as error:
            raise HostError(
                f"{error}\nslurmctld is as it was, and keeps the jobs' records until slurmdbd is back. Mend that and "
                f"apply again. The newest {archive} has the database as it was"
            ) from None
        return time.time() - began

    def start_slurmctld(self, state_dir: str, user: str) -> None:
        """If the new one never answers, the old one returns with the state that it left."""
        is_first, kept = "slurmctld" not in previewed(), f"{self.folder}/state.tar"
        self.slurm.command("stop", "slurmctld")
        as_user = f"runuser -u {user} --"
        try:
            # Jobs' scripts are in folders, and no release converts them.
            saving = (
                f'{as_user} find "$0" -maxdepth 1 -type f -printf "%P\\0" | {as_user} tar -C "$0" --null -cT - >"$1"'
            )
            run(["sh", "-c", f"umask 77; {saving}", state_dir, kept], doing="copy Slurm's state")
        except HostError:
            _start_controller(self.slurm)
            raise
        self._use_for("slurmctld")
        try:
            _start_controller(self.slurm)
        except HostError as error:
            if not is_first:
                raise
            self.slurm.command("stop", "slurmctld")
            run(["sh", "-c", f'{as_user} tar -C "$0" -x <"$1"', state_dir, kept], doing="put Slurm's state back")
            _stop_using(["slurmctld"])
            _note({name: version for name, version in previewed().items() if name != "slurmctld"})
            _start_controller(self.slurm)
            raise HostError(
                f"{error}\nThe old slurmctld is running again, with all jobs. Mend that and apply again, or set "
                "packages.slurm.version back"
            ) from None


def _note(daemons: dict[str, str]) -> None:
    files.write([files.Content(PREVIEWED, json.dumps(daemons).encode())])


def await_listening(unit: str, since: float = 0) -> None:
    """For as long as its process lives: a conversion that is cut short can damage the database."""
    first = units.main_pid(unit)
    while first != "0" and units.main_pid(unit) == first:
        if listening.ports(first):
            return
        time.sleep(0.2)
    raise HostError(f"the new slurmdbd stopped: {units.recent_errors(unit, since)}")


def _start_controller(slurm: Slurm) -> None:
    since = time.time()
    slurm.command("restart", "slurmctld")

    def obstacle() -> str:
        if not units.is_active("slurmctld"):
            raise slurm.died("slurmctld", since)
        return "" if " is UP" in slurm.attempt("scontrol", "ping").stdout else "slurmctld does not answer"

    if found := wait_until(obstacle, _START_SECONDS):
        raise HostError(f"{found}: {slurm.recent_errors('slurmctld', since)}")


def _stop_using(daemons: Sequence[str]) -> None:
    for path in map(_drop_in, daemons):
        files.remove(path)
        with contextlib.suppress(OSError):
            os.rmdir(os.path.dirname(path))
    upgrade.lift_guards()


def _remove_folders() -> None:
    for view in filter(os.path.ismount, glob.glob(f"{FOLDER}/*/usr")):
        run(["umount", "--lazy", view])
    shutil.rmtree(FOLDER, ignore_errors=True)


def end(slurm: Slurm) -> None:
    """Once the packages are installed, the daemons run from those."""
    running = previewed()
    _stop_using(_DAEMONS)
    if "slurmdbd" in running:
        since = time.time()
        units.command("restart", "slurmdbd")
        await_listening("slurmdbd", since)
    if "slurmctld" in running:
        _start_controller(slurm)
    _remove_folders()
