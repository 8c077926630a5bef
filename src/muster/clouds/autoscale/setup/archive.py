"""The archive from which a controller installs the autoscaler, with no package index and no pip.

It holds Python files of this installation: the modules that the service imports, and the cloud clients. None is
compiled, so the controller's Python need not be the control node's.
"""

import hashlib
import io
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from muster.errors import InputError
from muster.paths import cache_folder
from muster.render.host_programs import SOURCE_ROOT, flat_package, with_imports

_SERVICE = Path(__file__).parents[1]
_LEFT_OUT = frozenset({"cryptography", "anyio"})
"""The first is compiled, and comes from the controller's distribution. The second serves only async code."""
_OLDEST_PYTHON = {"python_version": "3.11", "python_full_version": "3.11.0", "sys_platform": "linux", "extra": ""}


@cache
def archive(libraries: tuple[str, ...]) -> bytes:
    """`libraries` are the clients of the clouds in use."""
    modules = with_imports(_SERVICE / "__main__.py")
    folders = {folder for path in modules for folder in path.parents if SOURCE_ROOT in folder.parents}
    paths = with_imports(*modules, *(folder / "__init__.py" for folder in folders))
    own = {str(path.relative_to(SOURCE_ROOT)): path.read_bytes() for path in paths}
    for_nodes = {"__init__.py": b"", **flat_package(_SERVICE / "host/cloud_node.py")}
    node_code = _zipped((f"muster_host/{name}", source) for name, source in for_nodes.items())
    own[str(_SERVICE.relative_to(SOURCE_ROOT) / "node.zip")] = node_code
    return _zipped(own.items(), onto=_libraries(list(libraries)))


def _zipped(files: Iterable[tuple[str, bytes]], onto: bytes = b"", method: int = zipfile.ZIP_STORED) -> bytes:
    """Equal files give equal bytes."""
    buffer = io.BytesIO(onto)
    with zipfile.ZipFile(buffer, "a") as zipped:
        for name, content in sorted(dict(files).items()):
            zipped.writestr(zipfile.ZipInfo(name), content, method)
    return buffer.getvalue()


def _with_dependencies(names: list[str]) -> dict[str, metadata.Distribution]:
    found: dict[str, metadata.Distribution] = {}
    while names:
        name = canonicalize_name(names.pop())
        if name not in found and name not in _LEFT_OUT:
            try:
                found[name] = metadata.distribution(name)
            except metadata.PackageNotFoundError:
                raise InputError(f"cloud queues need the Python package {name}; install muster-hpc[azure]") from None
            needs = map(Requirement, found[name].requires or ())
            names += [need.name for need in needs if not need.marker or need.marker.evaluate(_OLDEST_PYTHON)]
    return found


def _files(library: metadata.Distribution) -> Iterator[tuple[str, bytes]]:
    if library.files is None:
        raise InputError(f"{library.name} does not list its files; install Muster in a virtual environment")
    for path in library.files:
        about_install = path.parts[0].endswith(".dist-info") and path.name != "METADATA" and "LICENSE" not in path.name
        if not (about_install or path.suffix in (".pyc", ".pyi", ".so", ".pyd") or ".." in path.parts):
            yield str(path), path.read_binary()


def _libraries(names: list[str]) -> bytes:
    """Compressing them takes a second, so the result is kept."""
    libraries = _with_dependencies(names)
    versions = sorted(f"{name}=={library.version}" for name, library in libraries.items())
    folder = cache_folder()
    kept = folder / f"cloud-clients-{hashlib.sha256(' '.join(versions).encode()).hexdigest()[:16]}.zip"
    with suppress(OSError):
        if zipfile.is_zipfile(kept):
            return kept.read_bytes()
    data = _zipped((file for library in libraries.values() for file in _files(library)), method=zipfile.ZIP_DEFLATED)
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft:
            draft.write(data)
        os.replace(draft.name, kept)
    return data
