"""Remove old versions from the control node."""

from collections.abc import Sequence

from muster.lab import machine
from muster.plan.local import LocalContext
from muster.subjects.images.build.store import folder_of
from muster.subjects.images.config import Image


def remove(context: LocalContext, image: Image, versions: Sequence[str]) -> None:
    for version in versions:
        machine.remove_tree(folder_of(context, image) / version)
