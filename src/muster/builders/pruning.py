"""Remove old versions from the control node."""

from collections.abc import Sequence

from muster.backends.context import Context
from muster.builders.store import folder_of
from muster.config.sections.images import Image
from muster.lab import machine


def remove(context: Context, image: Image, versions: Sequence[str]) -> None:
    for version in versions:
        machine.remove_tree(folder_of(context, image) / version)
