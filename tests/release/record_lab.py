"""Have the release write its files on a lab, and keep them: `python -m tests.release.record_lab`, as root."""

import shutil
import tempfile
from pathlib import Path

from tests.release.interface import BACKUP
from tests.release.record import write
from tests.release.released import unpack
from tests.release.scene import OLD_JOB, ReleasedSite, live_keys

FILES = {
    "state.json": ("ctl", "state.json"),
    "ctl.host.json": ("ctl", "host.json"),
    "gpu1.host.json": ("gpu1", "host.json"),
}


def keep_files(site, folder):
    site.await_state(site.submit("true", "-p", "gpu", "-J", OLD_JOB), "COMPLETED")
    site.muster("backup", "--to", folder)
    shutil.copyfile(next(folder.glob("*.tar.gz")), BACKUP)
    site.begin_removals()
    for name, (host, source) in FILES.items():
        BACKUP.with_name(name).write_bytes(site.host(host).file(f"/var/lib/muster/{source}").content)
    write("live", live_keys(site))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        site = ReleasedSite(unpack(Path(temporary, "release")), Path(temporary))
        try:
            site.build()
            keep_files(site, Path(temporary, "backups"))
        finally:
            site.command("lab", "down", site.path)
