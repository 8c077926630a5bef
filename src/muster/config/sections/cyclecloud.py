"""`cyclecloud:`."""

from typing import Annotated, Literal

from muster.config.secrets import Secret
from muster.config.types import AnyCase, Name, Section, Text, Url


class CycleCloud(Section):
    url: Url
    username: Text
    password: Secret
    region: Name
    subnet: Text
    cluster: Name | None = None
    """The cluster's name in CycleCloud. Default: `name`."""
    scheduler: Annotated[Literal["muster", "existing"], AnyCase] = "muster"
