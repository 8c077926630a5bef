"""A GPU, as its host reports it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from muster.config.sections.gpu import Vendor


@dataclass(frozen=True, slots=True)
class Gpu:
    vendor: Vendor
    file: str

    @classmethod
    def from_wire(cls, wire: Mapping[str, Any]) -> "Gpu":
        """From a host's report, or from `asdict` by way of the controller's state."""
        return cls(wire["vendor"], wire["file"])
