"""`images:`."""

from typing import Annotated

from muster.config.sections.gpu import Vendor
from muster.config.types import AnyCase, Many, Name, PackageName, Section, Text


class Image(Section):
    name: Name
    id: Text | None = None
    """An image that exists already: a gallery or managed image id, or a marketplace URN."""
    base: Text | None = None
    """What to build it from, such as debian-12."""
    gpu: Annotated[Vendor, AnyCase] | None = None
    """The GPU driver to build in."""
    packages: Many[PackageName] = ()
