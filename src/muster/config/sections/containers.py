"""`containers:`."""

from muster.config.types import Section


class Containers(Section):
    pass
