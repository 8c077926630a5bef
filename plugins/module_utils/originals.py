"""Keep what a file, a link or a removal replaces, and put it back.

The copy is complete before the manifest names it, and the manifest names it before the path changes. So a run may be
killed anywhere.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
from collections.abc import Iterator

from . import files
from .manifest import HOME, Manifest
from .process import HostError, run

_ORIGINALS = f"{HOME}/originals"
NOTHING = "nothing"


def file_mark(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def link_mark(target: str) -> str:
    return f"-> {target}"


def _mark(path: str) -> str:
    """Tells what is at the path from what else may be."""
    if os.path.islink(path):
        return link_mark(os.readlink(path))
    if os.path.isfile(path):
        return file_mark(files.read(path) or b"")
    return f"other {path}" if os.path.exists(path) else NOTHING


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _moved_folder(path: str) -> str:
    """A folder may be large, so it is renamed where it lies and not copied."""
    return os.path.join(os.path.dirname(path), f".{os.path.basename(path)}.muster-original")


def _numbered(path: str) -> str:
    return next(name for number in itertools.count(1) if not os.path.lexists(name := f"{path}.~{number}~"))


def _copy(source: str, target: str, doing: str) -> None:
    files.make_parents(target)
    files.remove(files.staged(target))
    run(["cp", "--archive", "--no-target-directory", source, files.staged(target)], doing=doing)
    os.replace(files.staged(target), target)


def _drop_copy(path: str) -> None:
    """One that differs from the path is the only one of its kind, and stays under a number."""
    copy = _ORIGINALS + path
    if os.path.lexists(copy) and _mark(copy) == _mark(path):
        files.remove(copy)
    elif os.path.lexists(copy):
        os.rename(copy, _numbered(copy))


def take_over_copy(manifest: Manifest, path: str) -> None:
    """A copy of a path that is new to the manifest outlived an earlier manifest, and is still the original."""
    copy = _ORIGINALS + path
    if os.path.lexists(copy) and not _is_folder(copy):
        if not _is_folder(path) and _mark(path) not in (NOTHING, _mark(copy)):
            _copy(path, _numbered(copy), f"keep a copy of {path}")
        manifest.note("paths", path, kept=True)


def keep(manifest: Manifest, path: str, mark: str, again: bool = False) -> None:
    """Before the path becomes what `mark` says. `again`: the admin has put something there since the first time."""
    if not (again or manifest.is_untouched("paths", path)):
        return
    _drop_copy(path)
    if kept := os.path.lexists(path) and not _is_folder(path):
        os.makedirs(_ORIGINALS, 0o700, exist_ok=True)
        _copy(path, _ORIGINALS + path, f"keep a copy of {path}")
    manifest.found["paths"][path] = {"kept": kept, "next": mark} if mark else {"kept": kept}


def confirm(manifest: Manifest) -> None:
    """A path that was kept and then not replaced is still the admin's, who may change it before the next run."""
    for path, entry in manifest.found["paths"].items():
        if entry and "next" in entry and entry.pop("next") != _mark(path):
            manifest.found["paths"][path] = None


@contextlib.contextmanager
def replacing(manifest: Manifest) -> Iterator[None]:
    """Around the change of paths that `keep` has been called for."""
    manifest.save()
    yield
    confirm(manifest)
    manifest.save()


def move_folder_away(path: str) -> None:
    if _is_folder(path):
        if os.path.lexists(moved := _moved_folder(path)):
            raise HostError(f"the folder {path} is in the way, and {moved} holds an earlier one; move one of them")
        os.rename(path, moved)


def is_of_kind(path: str, kind: str) -> bool:
    """Whether what is at the path can be Muster's own resource of that kind."""
    return {"files": not _is_folder(path), "links": os.path.islink(path), "absent": False}[kind]


def restore(manifest: Manifest, path: str, kind: str, put_back: bool) -> None:
    """Undoes the path, which is recorded under `kind`. Without `put_back` the original stays where it is kept."""
    copy = _ORIGINALS + path
    entry = manifest.found["paths"].get(path, {"kept": kind != "absent" and os.path.lexists(copy)})
    if entry and (is_of_kind(path, kind) or not os.path.lexists(path)):
        if put_back and entry["kept"] and os.path.lexists(copy) and not _is_folder(copy):
            _copy(copy, path, f"restore {path}")
        else:
            files.remove(path)
    with contextlib.suppress(NotADirectoryError):
        files.remove(files.staged(path))
    if put_back and os.path.lexists(_moved_folder(path)) and not os.path.lexists(path):
        os.rename(_moved_folder(path), path)
    # The copy goes only once the manifest says so, or a second undo would remove the restored original.
    manifest.found["paths"][path] = None
    if put_back and os.path.lexists(copy):
        manifest.save()
        _drop_copy(path)
