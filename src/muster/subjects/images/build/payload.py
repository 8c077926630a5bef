"""The archive that a build runs inside its image: Muster's host code, the job, and the admin's files."""

import io
import json
import posixpath
import zipfile
from collections.abc import Iterator
from pathlib import Path

from muster.render.host_programs import flat_package
from muster.subjects.images.recipe import Recipe

PROGRAM = "/run/muster-image.zip"
"""In memory, so that nothing of it is left in the image."""


def _entries(recipe: Recipe) -> Iterator[tuple[str, bool, bytes]]:
    """Each file's name, whether it is executable, and its content."""
    yield "__main__.py", False, b"from muster_host.image_build import main\nmain()\n"
    for name, source in {"__init__.py": b"", **flat_package(Path(__file__).parents[1] / "host/image_build.py")}.items():
        yield f"muster_host/{name}", False, source
    for kind, scripts in (("scripts", recipe.scripts), ("tests", recipe.tests)):
        yield from ((f"{kind}/{index}", True, content) for index, (_, content) in enumerate(scripts))
    for name, folder in recipe.roles.items():
        role = posixpath.basename(name.rstrip("/"))
        yield from ((f"roles/{role}/{path}", *entry) for path, entry in folder.items())


def payload(recipe: Recipe, version: str, login: str = "", build_only: tuple[str, ...] = ()) -> bytes:
    """`login` is the account of the VM that the build runs on, if any. A VM's packages may be old, and are upgraded."""
    job = recipe.job()
    job |= {"version": version, "login": login, "upgrade": bool(login), "build_only": [*job["build_only"], *build_only]}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        for name, executable, content in (*_entries(recipe), ("job.json", False, json.dumps(job).encode())):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (0o755 if executable else 0o644) << 16
            zipped.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
