"""`images:`."""

from muster.config.types import Name, Section, Text


class Image(Section):
    name: Name
    id: Text | None = None
    """An image that exists already: a gallery or managed image id, or a marketplace URN."""
