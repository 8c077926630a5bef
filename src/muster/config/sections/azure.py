"""`azure:`."""

from muster.config.types import Name, Section, Text


class Azure(Section):
    subscription: Text
    resource_group: Text
    region: Name
    subnet: Text | None = None
    gallery: Name | None = None
