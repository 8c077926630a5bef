"""An image's folder on the control node: one folder for each version, with its manifest."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from muster.lab import machine
from muster.plan.local import LocalContext
from muster.subjects.images.config import Image
from muster.subjects.images.declared import LATEST, VERSION
from muster.subjects.images.queue_images import full_name
from muster.subjects.images.versions import Version

_MANIFEST = "manifest.json"


def folder_of(context: LocalContext, image: Image) -> Path:
    return context.path_of(image.output) / full_name(context.cluster, image)


def write_manifest(folder: Path, manifest: Mapping[str, Any]) -> None:
    machine.write_file(folder / _MANIFEST, json.dumps(manifest, indent=1) + "\n")


def versions(folder: Path) -> tuple[Version, ...]:
    """Those that the local builder made. One that has lost a file is dead."""
    found = []
    for path in folder.glob(f"*/{_MANIFEST}"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads(path.read_bytes())
            if VERSION.fullmatch(path.parent.name):
                whole = all(path.with_name(name).exists() for name in manifest["files"])
                found.append(Version(path.parent.name, manifest["fingerprint"], dead=not whole))
    return tuple(found)


def publish(result: Path, target: Path) -> None:
    result.rename(target)
    link = target.with_name(f".{LATEST}")
    link.unlink(missing_ok=True)
    link.symlink_to(target.name)
    link.replace(target.with_name(LATEST))
