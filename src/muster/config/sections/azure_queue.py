"""A queue's `azure:`."""

from muster.config.types import Section


class AzureQueue(Section):
    pass
