"""A node array's attributes, under the dotted names that they have in CycleCloud's record of it."""

import re
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any

from muster.clouds.cyclecloud.config import KEY_PART

SPECS = "ClusterInitSpecs"
_SPEC_KEY = re.compile(rf"{SPECS}\.[^:]+:[^.]+", re.IGNORECASE)
_OWN_TO_SERVER = frozenset(
    {"accountname", "activephases", "extends", "name", "phasemap", "state", "status", "targetstate", "abstract"}
)
_FROM_SPEC_NAME = frozenset({"name", "order", "project", "spec", "version", "sourcelocker"})
SECTIONS = {"volumes": "volume", "networkinterfaces": "network-interface", "inputendpoints": "input-endpoint"}


class Attributes(MutableMapping[str, Any]):
    """Ordered, and blind to case as CycleCloud is.

    `ClusterInitSpecs.PROJECT:SPEC` holds a spec's full name. A value of None cancels an attribute.
    """

    def __init__(self, *layers: Mapping[str, Any]) -> None:
        self._items: dict[str, tuple[str, Any]] = {}
        for layer in layers:
            self.update(layer)

    def __getitem__(self, key: str) -> Any:
        return self._items[key.lower()][1]

    def __setitem__(self, key: str, value: Any) -> None:
        self._items[key.lower()] = self._items.get(key.lower(), (key,))[0], value

    def __delitem__(self, key: str) -> None:
        del self._items[key.lower()]

    def __iter__(self) -> Iterator[str]:
        return (key for key, _ in self._items.values())

    def __len__(self) -> int:
        return len(self._items)

    def specs(self) -> list[str]:
        """The keys of the cluster-init specs, in the order that they run."""
        return [key for key in self if _SPEC_KEY.fullmatch(key)]

    def below(self, prefix: str) -> dict[str, Any]:
        return {key[len(prefix) + 1 :]: self[key] for key in self if key.lower().startswith(f"{prefix.lower()}.")}


def is_within(key: str, names: Iterable[str]) -> bool:
    return any(f"{key.lower()}.".startswith(f"{name.lower()}.") for name in names)


def spec_key(name: str) -> str:
    project, spec = name.rpartition("/")[2].split(":")[:2]
    return f"{SPECS}.{project}:{spec}"


def typed(key: str, value: str | tuple[str, ...]) -> Any:
    """A value of config.yml, as a template would read it. Where that would lose a digit, it stays text."""
    if isinstance(value, tuple):
        items = [typed(key, item) for item in value]
        return items if len(items) > 1 else items[0]
    if value.startswith('"'):
        return value[1:-1]
    if value.lower() in ("true", "false"):
        return value.lower() == "true"
    if key.lower().endswith("version") or not re.fullmatch(r"-?\d{1,15}(\.\d{1,15})?", value):
        return value
    number = float(value) if "." in value else int(value)
    return number if str(number) == value else value


def from_record(record: Mapping[str, Any]) -> Attributes:
    """What a template would have to say to make this record."""
    attributes = Attributes()
    for key, value in record.items():
        if key.lower() == SPECS.lower():
            for spec in sorted((Attributes(spec) for spec in value.values()), key=lambda spec: spec.get("Order", 0)):
                attributes[spec_key(spec["Name"])] = spec["Name"]
                own = {name: item for name, item in spec.items() if name.lower() not in _FROM_SPEC_NAME}
                attributes.update(_leaves(spec_key(spec["Name"]), own))
        elif key.lower() in SECTIONS:
            for part, members in value.items():
                own = {name: item for name, item in members.items() if name.lower() != "name"}
                attributes.update(_leaves(f"{key}.{part}", own))
        elif key.lower() not in _OWN_TO_SERVER:
            attributes.update(_leaves(key, value))
    return attributes


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A mapping whose keys could not be written in dotted form stays whole."""
    if isinstance(value, dict) and all(re.fullmatch(KEY_PART, name) for name in value):
        for name, member in value.items():
            yield from _leaves(f"{key}.{name}", member)
    elif value is not None:
        yield key, value
