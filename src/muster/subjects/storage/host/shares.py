"""Mount and unmount shares: never over data, and never from under a job. It stays on the host as muster-shares."""

from __future__ import annotations

import fcntl
import glob
import json
import os
import sys
from pathlib import Path
from typing import Any

from ansible_collections.muster.hpc.plugins.module_utils.process import HostError, attempt, error_text, run, wait_until

from . import homes

NOTES = "/run/muster-shares"
"""What this program has mounted since the boot, and how."""
_MOUNT_SECONDS = 60
_RETRY_SECONDS = 15
"""The server of another cluster in the same run may be a moment behind."""


class Share:
    def __init__(self, settings: str) -> None:
        self.wanted: dict[str, Any] = json.loads(Path(settings).read_text())
        self.path: str = self.wanted["path"]
        self.how = [self.wanted[key] for key in ("type", "source", "options")]
        self._folder = os.path.dirname(settings)
        self._note = Path(NOTES, os.path.basename(settings))

    def _found(self) -> list[str]:
        """The device, root and source of the topmost mount. From the kernel, as a dead server would hang a stat."""
        parent, name = os.path.split(self.path)
        rows = _mounts_on(self.path) or _mounts_on(os.path.join(os.path.realpath(parent), name))
        return [rows[-1][2], rows[-1][3], rows[-1][-2]] if rows else []

    def _own(self) -> list[str] | None:
        """How this program mounted what is there now."""
        note = json.loads(self._note.read_text() or "{}") if self._note.exists() else {}
        return note["how"] if note and note["found"] == self._found() else None

    def in_place(self) -> bool:
        """The admin's own mount of the same thing will do."""
        own = self._own()
        return own == self.how if own else self._found()[2:] == [self.wanted["source"]]

    def boot(self) -> None:
        """A change that is still waiting for jobs must not keep slurmd from restarting."""
        if not self._own():
            self.mount()

    def mount(self) -> None:
        if self.in_place():
            return
        self.unmount()
        kind, source, options = self.how
        if os.path.islink(self.path):
            raise HostError(f"{self.path} is a link; remove it, or name its target as the share's path")
        os.makedirs(self.path, exist_ok=True)
        if hidden := homes.first_data(self.path, self.wanted["new_vm"]):
            raise HostError(
                f"{self.path} holds data, such as {hidden}, which the mount would hide; move it to the share or away"
            )
        if kind == "bind" and not os.path.isdir(source):
            os.makedirs(source, exist_ok=True)
            os.chmod(source, self.wanted["mode"])
        flags = ["--bind"] if kind == "bind" else ["-t", kind, *(["-o", options] if options else [])]

        def refusal() -> str:
            done = attempt(["mount", *flags, source, self.path], timeout=_MOUNT_SECONDS)
            return error_text(done) if done.returncode else ""

        if cause := wait_until(refusal, _RETRY_SECONDS, longest_pause=5):
            raise HostError(f"{source} cannot be mounted: {cause}")
        self._note.write_text(json.dumps({"how": self.how, "found": self._found()}))

    def unmount(self) -> None:
        """What somebody else mounted stays. Shares inside this one go first, and return if they are still wanted."""
        for share in reversed(_shares(self._folder)):
            if share.path.startswith(f"{self.path}/"):
                share.unmount()
        if not self._own():
            return
        if _has_jobs():
            raise HostError(f"a job runs here and may need {self.path}; apply again once it has ended")
        run(["umount", self.path], doing=f"unmount {self.path} (`fuser -vm {self.path}` shows who uses it)")
        self._note.unlink()


def _shares(folder: str) -> list[Share]:
    """Outer ones first."""
    return sorted(map(Share, glob.glob(f"{folder}/*.json")), key=lambda share: share.path)


def _mounts_on(path: str) -> list[list[str]]:
    rows = map(str.split, Path("/proc/self/mountinfo").read_text(errors="replace").splitlines())
    return [row for row in rows if row[4] == path]


def _has_jobs() -> bool:
    """With cgroup v2 one slurmstepd is always there, but only a job's has the step in its title."""
    return attempt(["pgrep", "--full", r"^slurmstepd: \["]).returncode != 1


def _change(action: str, target: str) -> None:
    os.makedirs(NOTES, 0o700, exist_ok=True)
    fcntl.flock(os.open(NOTES, os.O_RDONLY), fcntl.LOCK_EX)
    if action == "boot":
        for share in _shares(target):
            share.boot()
    elif action == "mount":
        Share(target).mount()
    elif os.path.exists(target):
        Share(target).unmount()


def main(action: str, target: str) -> int:
    os.umask(0o022)
    if action == "check":
        return 0 if Share(target).in_place() else 1
    if action == "check-homes":
        return 1 if homes.homeless(Path(target).read_text().split()) else 0
    if action == "make-homes":
        for user in homes.homeless(Path(target).read_text().split()):
            homes.make(user)
    else:
        _change(action, target)
    return 0


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in ("check", "mount", "unmount", "boot", "check-homes", "make-homes"):
        sys.exit("Muster runs this. To mount every share, use `systemctl restart muster-shares`.")
    try:
        sys.exit(main(*sys.argv[1:]))
    except (HostError, OSError) as error:
        sys.exit(str(error))
