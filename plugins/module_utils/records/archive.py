"""A controller's archive: making it, and putting its parts back."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Iterator
from typing import IO, Any

from .. import controller_state, files, units
from ..manifest import HISTORY, HOME
from ..process import HostError, attempt, error_text, run

_FORMAT = 1
_SAVE_SECONDS = 6
"""slurmctld writes what it has accepted within five."""
_MUSTERS = re.compile(r"state\.json|(secrets|history)/\w[\w.-]*")
# StateSaveLocation may be /var/spool, so only what is Slurm's is taken or replaced.
_SLURMS = re.compile(
    r"(\w+_(state|usage)|(last|priority)_\w+|clustername|crontab|dbd\.messages|hash\.\d|\w+\.key)(\.old)?"
)


def _stream(argv: list[str], doing: str, env: dict[str, str], worst: int = 0, **streams: Any) -> None:
    """For input and output that may not fit in memory."""
    env = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **env}
    result = subprocess.run(argv, env=env, cwd="/", stderr=subprocess.PIPE, text=True, check=False, **streams)
    if not 0 <= result.returncode <= worst:
        raise HostError(f"could not {doing}: {result.stderr.strip()[-500:]}")


class _SavedState:
    """Handled as Slurm's user, since a file server may not trust root."""

    member = "slurm-state.tar"

    def __init__(self, places: dict[str, str]) -> None:
        self.folder = places["state_dir"]
        self.title = f"Slurm's state in {self.folder}"
        self._as_user = ["runuser", "-u", places["user"], "--"]

    def names(self) -> list[str]:
        """The jobs' scripts come last, so that every job in a copy of a live folder has its script."""
        listed = attempt([*self._as_user, "ls", self.folder]).stdout.splitlines()
        return sorted(filter(_SLURMS.fullmatch, listed), key=lambda name: name.startswith("hash."))

    def has_data(self) -> bool:
        return "job_state" in self.names()

    def copy(self, target: str) -> None:
        """slurmctld renames its files as it saves, so one try can miss one."""
        tar = [*self._as_user, "tar", "-C", self.folder, "--ignore-failed-read", "--hard-dereference", "-cf", "-"]
        for _ in range(3):
            with open(target, "wb") as file:
                _stream([*tar, *self.names(), "-T", os.devnull], "copy Slurm's state", {}, worst=1, stdout=file)
            with tarfile.open(target) as copy:
                if {"job_state", "node_state"} <= set(copy.getnames()):
                    return
        raise HostError(f"{self.folder} has no saved jobs that Slurm's user can read")

    def replace(self, source: IO[bytes]) -> None:
        old = [f"{self.folder}/{name}" for name in self.names()]
        run([*self._as_user, "rm", "-rf", "--", *old], doing=f"clear {self.folder}")
        _stream([*self._as_user, "tar", "-C", self.folder, "-xpf", "-"], "unpack Slurm's state", {}, stdin=source)


class Database:
    """Reached as slurmdbd reaches it."""

    member = "accounting.sql"
    title = "the accounting database"

    def __init__(self, dbd_conf: str) -> None:
        pairs = re.findall(r'(?m)^(Storage\w+)=(?:"(.*)"|(.*))$', files.read_text(dbd_conf))
        found = {key: re.sub(r"\\(.)", r"\1", quoted or bare) for key, quoted, bare in pairs}
        if not {"StorageHost", "StoragePort", "StorageLoc", "StorageUser", "StoragePass"} <= found.keys():
            raise HostError(f"{dbd_conf} does not name the accounting database; run apply first")
        self.name, self._env = found["StorageLoc"], {"MYSQL_PWD": found["StoragePass"]}
        self._is_beside_slurmdbd = os.path.basename(dbd_conf) == "slurmdbd.conf"
        self.user, self.is_local = found["StorageUser"], found["StorageHost"] == "localhost"
        remote = [] if self.is_local else [f"--host={found['StorageHost']}", f"--port={found['StoragePort']}"]
        self._options = ["--no-defaults", f"--user={self.user}", *remote]

    def _argv(self, *programs: str) -> list[str]:
        if program := next(filter(None, map(shutil.which, programs)), None):
            return [program, *self._options]
        raise HostError(f"{programs[0]} is not installed; add MariaDB's client to packages.extra, and apply")

    def ask(self, statements: str, doing: str) -> str:
        result = attempt(
            [*self._argv("mariadb", "mysql"), "--batch", "--skip-column-names", self.name], statements, self._env
        )
        if result.returncode:
            raise HostError(f"could not {doing}: {error_text(result)}")
        return result.stdout

    def has_data(self) -> bool:
        return bool(self.ask("SHOW TABLES LIKE '%_job_table'", "look at the accounting database").strip())

    def jobs(self) -> int:
        tables = self.ask("SHOW TABLES LIKE '%\\_job\\_table'", "look at the accounting database").split()
        return sum(int(self.ask(f"SELECT COUNT(*) FROM `{table}`", "count the jobs")) for table in tables)

    def load(self, source: IO[bytes]) -> None:
        _stream([*self._argv("mariadb", "mysql"), self.name], "load the accounting database", self._env, stdin=source)

    def copy(self, target: str) -> None:
        argv = [*self._argv("mariadb-dump", "mysqldump"), "--single-transaction", "--no-tablespaces", self.name]
        with open(target, "wb") as file:
            _stream(argv, "dump the accounting database", self._env, stdout=file)

    def replace(self, source: IO[bytes]) -> None:
        if self._is_beside_slurmdbd:
            units.command("stop", "slurmdbd")
        self.ask(f"DROP DATABASE `{self.name}`; CREATE DATABASE `{self.name}`", "empty the accounting database")
        self.load(source)
        if self._is_beside_slurmdbd:
            units.command("start", "slurmdbd")


def _parts(places: dict[str, str]) -> Iterator[_SavedState | Database]:
    yield _SavedState(places)
    if places["dbd_conf"]:
        yield Database(places["dbd_conf"])


def make(path: str, about: dict[str, str], places: dict[str, str], lenient: bool, for_login: bool) -> None:
    """`lenient` leaves out what is too broken to copy. `for_login` lets the user who became root fetch the archive."""
    folder = os.path.dirname(path)
    files.make_parents(path)
    os.chmod(folder, 0o711)
    if units.is_active("slurmctld"):
        time.sleep(_SAVE_SECONDS)
    # The same name each time, so that what a killed run leaves is removed.
    work = f"{folder}/.making"
    shutil.rmtree(work, ignore_errors=True)
    os.mkdir(work, 0o700)
    try:
        with tarfile.open(f"{work}/archive", "w:gz", compresslevel=3) as archive:
            files.write([files.Content(f"{work}/about.json", json.dumps({"format": _FORMAT, **about}).encode())])
            archive.add(f"{work}/about.json", "about.json")
            for own in filter(os.path.exists, (controller_state.STATE, controller_state.SECRETS, HISTORY)):
                archive.add(own, os.path.basename(own))
            with contextlib.suppress(*([HostError] if lenient else [])):
                for part in _parts(places):
                    part.copy(f"{work}/{part.member}")
                    archive.add(f"{work}/{part.member}", part.member)
        os.chmod(f"{work}/archive", 0o600)
        os.chown(f"{work}/archive", int(os.environ.get("SUDO_UID", "0")) if for_login else 0, 0)
        os.replace(f"{work}/archive", path)
    finally:
        shutil.rmtree(work)


def restore_keys(path: str, mark: str) -> None:
    """`mark` stays in the state's memory until Slurm's part is back as well."""
    found = {}
    with tarfile.open(path, "r:gz") as archive:
        for member in archive:
            if _MUSTERS.fullmatch(member.name) and (file := archive.extractfile(member)):
                found[member.name] = file.read()
    if "state.json" not in found:
        raise HostError("the archive has no state of Muster's; use another")
    state = json.loads(found["state.json"])
    state["memory"] = {**state.get("memory", {}), mark: True}
    found["state.json"] = json.dumps(state, indent=1, sort_keys=True).encode()
    for folder in (controller_state.SECRETS, HISTORY):
        os.makedirs(folder, 0o700, exist_ok=True)
    files.write([files.Content(f"{HOME}/{name}", data, 0o600) for name, data in found.items()])


def restore_slurm(path: str, places: dict[str, str], overwrite: bool) -> Iterator[str]:
    """What outlived the controller, on a file server or a database server, is newer than any archive. Gives notes."""
    if units.is_active("slurmctld"):
        raise HostError("slurmctld has been started during the restore; stop it, and restore again")
    folder = os.path.dirname(path)
    with tarfile.open(path, "r:gz") as archive:
        for part in _parts(places):
            unfinished = f"{folder}/.restoring-{part.member}"
            source = archive.extractfile(part.member) if part.member in archive.getnames() else None
            if source is None:
                yield f"the archive does not have {part.title}"
            elif part.has_data() and not overwrite and not os.path.exists(unfinished):
                yield f"{part.title} was still there, and is kept; --overwrite takes the archive's"
            else:
                files.write([files.Content(unfinished, b"")])
                with tempfile.TemporaryFile(dir=folder) as copy:
                    shutil.copyfileobj(source, copy)
                    copy.seek(0)
                    part.replace(copy)
                files.remove(unfinished)
