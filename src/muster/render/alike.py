"""Sharing one object among hosts that are alike, so that thousands can be grouped by identity."""

from collections.abc import Callable
from dataclasses import replace
from typing import Generic, TypeVar

from muster.render.facts import Hardware

T = TypeVar("T")


class Alike(Generic[T]):
    """Strips values of what does not matter, and gives one and the same object for those that are then equal."""

    def __init__(self, strip: Callable[[T], T]) -> None:
        self._strip = strip
        self._by_identity: dict[int, T] = {}
        self._by_value: dict[str, T] = {}

    def __call__(self, value: T) -> T:
        if (found := self._by_identity.get(id(value))) is None:
            stripped = self._strip(value)
            found = self._by_identity[id(value)] = self._by_value.setdefault(repr(stripped), stripped)
        return found


def without_memory(hardware: Hardware) -> Hardware:
    """Hosts of one model differ a little in the memory that they report."""
    return replace(hardware, memory=0)
