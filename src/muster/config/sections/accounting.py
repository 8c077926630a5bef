"""`accounting:`."""

from muster.config.types import Section


class Accounting(Section):
    pass
