"""Modules of plugins/module_utils that stay on a host, and run there without Ansible."""

from collections.abc import Iterator, Sequence

from muster.paths import collection_root
from muster.render.resources import File

LIBRARY = "/usr/local/lib/muster"


def package_files(package: str, modules: Sequence[str], restarts: tuple[str, ...] = ()) -> Iterator[File]:
    """They go in the folder `package` under LIBRARY, and are run from its parent with `python3 -m`."""
    for name in modules:
        source = collection_root() / f"plugins/module_utils/{name}.py"
        yield File(f"{LIBRARY}/{package}/{name}.py", source.read_bytes(), restarts=restarts)
