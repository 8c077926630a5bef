"""The file systems that stand for gallery versions. Both stand-ins boot from them, so they lie in the lab's folder."""

from pathlib import Path

from muster.lab.lab import Lab
from muster.lab.standin.machines import LabMachines, Machines
from muster.subjects.images.declared import in_gallery
from muster.text import name_of


def images_folder(lab: Lab) -> Path:
    return lab.state_dir / "images"


def place_of_tree(machines: Machines, image_id: str) -> Path | None:
    """Where the local builder leaves its `rootfs`, so that an uploaded version boots as itself too."""
    source = in_gallery(image_id)
    if source is None or not isinstance(machines, LabMachines):
        return None
    return images_folder(machines.lab) / name_of(source.definition).lower() / source.version / "rootfs"


def image_tree(machines: Machines, image_id: str) -> Path | None:
    """None for an image that was not built in this lab."""
    tree = place_of_tree(machines, image_id)
    return tree if tree and tree.is_dir() else None
