"""What an import makes of a live array: the file's values laid over all that it carries."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from muster.clouds.cyclecloud.arrays import IS_DEFAULT, PARTITION, Array, Declared
from muster.clouds.cyclecloud.attributes import SECTIONS, SPECS, Attributes, is_within
from muster.clouds.cyclecloud.status import ENABLED, LiveArray, Status

_IMPLIED = {"Interruptible": False, "EphemeralOSDisk": False, IS_DEFAULT: False}
_ANY_CASE = ("MachineType", "Region", "SubnetId", "ImageName")
_NOT_SHARED = ("MaxCount", "MaxCoreCount", "MaxPrice", "InitialCount", "Configuration.slurm.dynamic_feature")
_SECRET = re.compile(r"pass|secret|token|key$|certificate|cloudinit|customdata", re.IGNORECASE)
_ORDER = "the order of cluster-init"
_SHOWN = 6


@dataclass(frozen=True)
class Wanted:
    """An array's part of an import, as JSON. It holds nothing of the live array, which may carry secrets."""

    name: str
    stated: Mapping[str, Any]
    defaults: Mapping[str, Any] = field(default_factory=dict)
    drop: tuple[str, ...] = ()
    like_siblings: bool = False
    """A new array gets what the cluster's other queues all have, without which their scheduler could not use it."""

    @classmethod
    def of(cls, declared: Declared, added: Iterable[str], like_siblings: bool) -> "Wanted":
        """`added` are the attributes that Muster put there. Taking one out of the file takes it away."""
        gone = (key for key in added if key not in declared.stated and key not in declared.defaults)
        drop = (*declared.drop, *gone)
        return cls(declared.name, dict(declared.stated), dict(declared.defaults), drop, like_siblings)

    def onto(self, status: Status) -> Array:
        live = status.arrays.get(self.name.lower())
        if live is None:
            shared = _shared(status) if self.like_siblings else {}
            inherited = {key: value for key, value in shared.items() if not is_within(key, self.drop)}
            return Array(self.name, _in_order(Attributes(self.defaults, inherited, self.stated), self.stated))
        drop = (*self.drop, *((ENABLED, "MaxCount") if live.is_retired else ()))
        stated = Attributes(self.stated)
        cancelled = {key: self._fallback(key) for key in live.attributes if is_within(key, drop) and key not in stated}
        merged = _in_order(Attributes(live.attributes, cancelled, stated), stated)
        for key in [key for key in merged if _is_left_out(key, merged)]:
            del merged[key]
        return Array(live.name, merged)

    def _fallback(self, key: str) -> Any:
        return Attributes(self.defaults).get(key)


def _shared(status: Status) -> dict[str, Any]:
    siblings = [array.attributes for array in status.arrays.values() if array.is_queue]
    first = siblings[0] if siblings else Attributes()
    alike = (key for key in first if all(other.get(key) == first[key] for other in siblings))
    return {key: first[key] for key in alike if not is_within(key, _NOT_SHARED)}


def _in_order(attributes: Attributes, stated: Mapping[str, Any]) -> Attributes:
    """The file's specs take the places that they had, in the file's order."""
    own = Attributes(stated)
    places = iter(own.specs())
    specs = [next(places) if key in own else key for key in attributes.specs()]
    return Attributes(dict.fromkeys(specs), attributes)


def _is_left_out(key: str, attributes: Attributes) -> bool:
    """A section cannot be cancelled, and its bare heading would declare it."""
    kind = key.partition(".")[0].lower()
    if kind == SPECS.lower():
        return is_within(key, (spec for spec in attributes.specs() if attributes[spec] is None))
    part = ".".join(key.split(".")[:2])
    return kind in SECTIONS and all(value is None for value in attributes.below(part).values())


@dataclass(frozen=True)
class Difference:
    key: str
    old: Any
    new: Any

    def shown(self, value: Any) -> str:
        if value is None:
            return "unset"
        if _SECRET.search(self.key):
            return "********"
        return value if isinstance(value, str) and value.isprintable() else json.dumps(value)


def differences(live: LiveArray | None, array: Array) -> list[Difference]:
    old, new = live.attributes if live else Attributes(), array.attributes
    implied = Attributes(_IMPLIED, {PARTITION: array.name}) if live else Attributes()
    found = [
        Difference(key, old.get(key), new.get(key))
        for key in Attributes(new, old)
        if _compared(key, old.get(key, implied.get(key))) != _compared(key, new.get(key, implied.get(key)))
        and (key in old or new[key] is not None)
    ]
    before = [str(old[key]) for key in old.specs() if key in new]
    after = [str(old[key]) for key in new.specs() if key in old]
    return found if before == after else [*found, Difference(_ORDER, before, after)]


def _compared(key: str, value: Any) -> Any:
    if is_within(key, (PARTITION,)):
        return str(value)
    return value.lower() if isinstance(value, str) and is_within(key, _ANY_CASE) else value


def in_words(found: Iterable[Difference]) -> str:
    """Whatever is dropped is always named."""
    listed = list(found)
    changed = [f"{d.key} {d.shown(d.old)} -> {d.shown(d.new)}" for d in listed if d.new is not None]
    more = [f"{len(changed) - _SHOWN} more"] if len(changed) > _SHOWN else []
    dropped = [f"drops {d.key}" for d in listed if d.new is None]
    return ", ".join([*changed[:_SHOWN], *more, *dropped])


def diff_texts(found: Iterable[Difference]) -> Iterator[str]:
    """The texts before and after."""
    listed = list(found)
    yield "".join(f"{d.key} = {d.shown(d.old)}\n" for d in listed if d.old is not None)
    yield "".join(f"{d.key} = {d.shown(d.new)}\n" for d in listed if d.new is not None)
