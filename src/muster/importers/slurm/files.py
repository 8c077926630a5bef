"""A site's Slurm files on this machine, whether in place or copied from elsewhere."""

import codecs
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from muster.config.document import MAX_BYTES, decode
from muster.errors import InputError
from muster.site.load import read_input

_READ = ("slurm.conf", "gres.conf", "cgroup.conf", "topology.conf")
_OTHERS = """
    acct_gather.conf burst_buffer.conf burst_buffer.lua cli_filter.lua helpers.conf job_container.conf job_submit.lua
    knl.conf mpi.conf namespace.yaml oci.conf plugstack.conf resources.yaml scrun.lua slurmdbd.conf topology.yaml
"""


def _escape(error: UnicodeError) -> tuple[str, int]:
    """As surrogateescape, which keeps an Include's file name whole, but which raises on damaged UTF-16."""
    assert isinstance(error, UnicodeDecodeError)
    return "".join(chr(0xDC00 + byte) for byte in error.object[error.start : error.end]), error.end


codecs.register_error("muster-escape", _escape)


def read_text(path: Path) -> str:
    data = read_input(path)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 2**20} MiB; is this the right file?")
    # Slurm reads bytes. One that is not UTF-8 is harmless in a comment, and is reported in a value.
    text = decode(data, "muster-escape").rstrip("\x1a\0")
    text = text if "\n" in text.rstrip() else text.replace("\r", "\n")
    if odd := re.search('^[^#"\n]*\u00a0', text, re.MULTILINE):
        line = text.count("\n", 0, odd.end()) + 1
        raise InputError(f"{path}:{line}: holds a no-break space, which Slurm takes for a letter; use plain spaces")
    return text


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except (OSError, ValueError):
        return False


class SiteFiles(Mapping[str, str]):
    """Text by path, read when it is asked for."""

    def __init__(self, main: Path) -> None:
        self.main = main
        self.folder = main.parent
        self.remarks: list[str] = []
        self._texts = {str(main): read_text(main)}

    def __getitem__(self, name: str) -> str:
        if name not in self._texts:
            path = self._find(Path(name))
            if str(path) != name:
                self.remarks.append(f"{name}: read from {path}, which lies beside {self.main.name}")
            self._texts[name] = read_text(path)
        return self._texts[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._texts)

    def __len__(self) -> int:
        return len(self._texts)

    def _find(self, path: Path) -> Path:
        if path.is_relative_to(self.folder) and _is_file(path):
            return path
        for origin in reversed(path.parents):
            beside = self.folder / path.relative_to(origin)
            taken = beside == self.main or (beside.parent == self.folder and beside.name in _READ)
            # Beside another slurm.conf, the file that is named belongs to this machine's cluster, not to the copy.
            if not taken and _is_file(beside) and (not _is_file(path) or _is_file(origin / "slurm.conf")):
                return beside
        if not _is_file(path):
            raise KeyError(str(path))
        return path

    def unread(self) -> Iterator[str]:
        for name in _OTHERS.split():
            if _is_file(self.folder / name):
                yield f"{self.folder / name}: not imported; it stays on the hosts as it is, or name it under files:"

    def prefix(self) -> str | None:
        """Where a self-built Slurm lies, if these are its own files in place."""
        for root in self.folder.parents[:2]:
            if str(root) not in ("/", "/usr") and _is_file(root / "sbin/slurmctld"):
                return str(root)
        return None
