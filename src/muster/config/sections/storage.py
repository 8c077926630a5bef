"""`storage:`."""

from muster.config.types import AbsolutePath, Name, Section


class Storage(Section):
    path: AbsolutePath
    server: Name
