"""The new slurmdbd converts a copy of the accounting database, on the same server, before it gets the real one."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import socket
import time

from .. import files
from ..process import HostError, attempt, run
from ..records.archive import Database
from .daemons import Preview, await_listening

_UNIT = "muster-rehearsal"
_RUN = f"/run/{_UNIT}"
_ROOM = 3
"""Times the database's size: for the dump, the copy, and a table that is being rewritten."""
_OWN = re.compile(r"(?im)^(Archive\w*|Purge\w*|Dbd\w*|LogFile|PidFile|StorageLoc)=.*\n")


def rehearse(preview: Preview, dbd_conf: str, user: str) -> str:
    """Gives a note. If the copy cannot be converted, raises HostError, and the real one is untouched."""
    real = Database(dbd_conf)
    name = f"{real.name}_rehearsal"
    attempt(["systemctl", "stop", _UNIT])
    copy = Database(_write_conf(files.read_text(dbd_conf), name, user))
    dump, account = f"{preview.folder}/dump.sql", f"'{real.user}'@'localhost'"
    try:
        if real.is_local:
            _expect_room(real)
            _as_root(f"GRANT ALL ON `{name}`.* TO {account}")
        try:
            real.ask(f"DROP DATABASE IF EXISTS `{name}`; CREATE DATABASE `{name}`", f"make the database {name}")
        except HostError as error:
            if real.is_local:
                raise
            return f"the conversion was not rehearsed, as Muster {error}. Next time, grant {real.user} that database"
        files.write([files.Content(dump, b"", 0o600)])
        real.copy(dump)
        with open(dump, "rb") as source:
            copy.load(source)
        # Or this slurmdbd would call the real controllers.
        copy.ask("UPDATE cluster_table SET control_host = '', control_port = 0", "prepare the copy")
        jobs = copy.jobs()
        seconds = _convert(preview, user)
        if (left := copy.jobs()) != jobs:
            raise HostError(f"the converted copy has {left} of the {jobs} jobs")
        return f"converting a copy of the accounting database, with {jobs} jobs, took {seconds:.1f} s"
    except HostError as error:
        raise HostError(
            f"the rehearsal on a copy of the accounting database failed: {error}\nNothing was upgraded. Mend that and "
            "apply again, or set packages.slurm.version back"
        ) from None
    finally:
        attempt(["systemctl", "stop", _UNIT])
        files.remove(dump)
        shutil.rmtree(_RUN)
        with contextlib.suppress(HostError):
            real.ask(f"DROP DATABASE IF EXISTS `{name}`", "remove the copy")
            if real.is_local:
                _as_root(f"REVOKE ALL ON `{name}`.* FROM {account}")


def _as_root(statement: str) -> str:
    return run(["mysql", "--batch", "--skip-column-names"], statement, doing="ask MariaDB as root")


def _expect_room(real: Database) -> None:
    sizes = "SELECT SUM(data_length + index_length) FROM information_schema.tables WHERE table_schema = DATABASE()"
    needed = _ROOM * int(real.ask(sizes, "measure the accounting database"))
    folder = _as_root("SELECT @@datadir").strip()
    if shutil.disk_usage(folder).free < needed:
        raise HostError(f"it needs {needed // 2**20} MB free in {folder}")


def _write_conf(text: str, name: str, user: str) -> str:
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        own = f"DbdHost=localhost\nDbdPort={free.getsockname()[1]}\nPidFile={_RUN}/pid\nStorageLoc={name}\n"
    os.makedirs(_RUN, 0o700, exist_ok=True)
    path = f"{_RUN}/slurmdbd.conf"
    files.write([files.Content(path, (_OWN.sub("", text) + own).encode(), 0o600)])
    for owned in (_RUN, path):
        shutil.chown(owned, user)
    return path


def _convert(preview: Preview, user: str) -> float:
    settings = "Type=exec", f"User={user}", f"Environment=SLURM_CONF={_RUN}/slurm.conf", *preview.properties
    began = time.time()
    unit = ["systemd-run", "--collect", f"--unit={_UNIT}", *(f"--property={setting}" for setting in settings)]
    run([*unit, f"{preview.slurm.prefix}/sbin/slurmdbd", "-D"], doing="start the new slurmdbd")
    await_listening(_UNIT, began)
    return time.time() - began
