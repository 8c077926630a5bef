"""What the readers of Slurm's files share: notes, limits, and errors that name their line."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field

from muster.slurm.catalog import Scope, lookup, options_of
from muster.slurm.grammar import Line
from muster.slurm.hostlist import MAX_MENTIONS, expand, fold


@dataclass(slots=True)
class Reading:
    """What one reading of a site's files has come across."""

    notes: list[str] = field(default_factory=list)
    """A "file:line: remark" for each thing that a SlurmConfig does not keep."""
    places: dict[tuple[Scope, str], str] = field(default_factory=dict)
    """Where each option was last set."""
    mentions: int = 0
    definitions: dict[tuple[str, str], str] = field(default_factory=dict)
    """Where each controller, node, partition and switch is defined, by kind and name."""

    def note(self, line: Line, remark: str) -> None:
        self.notes.append(f"{line.place}: {remark}")

    def define(self, kind: str, names: Iterable[str], line: Line) -> None:
        self.definitions.update(dict.fromkeys(((kind, name) for name in names), line.place))

    def spelt(self, scope: Scope, line: Line, start: int = 0) -> Iterator[tuple[str, str]]:
        known = options_of(scope)
        for key, value in line.pairs[start:]:
            name = option.name if (option := known.get(key.lower())) else key
            self.places[scope, name] = line.place
            yield name, value

    def set(self, settings: dict[str, str], key: str, value: str, line: Line) -> None:
        option = lookup("slurm", key)
        if key in settings and option and option.repeats and value.startswith("/"):
            value = f"{settings[key]},{value}"
        elif settings.get(key, value) != value:
            self.note(line, f"{key} is set again; only its last value is kept")
        settings[key] = value

    def names(self, line: Line, hostlist: str) -> list[str]:
        try:
            names = expand(hostlist)
        except ValueError as error:
            raise line.error(str(error)) from None
        self.mentions += len(names)
        if self.mentions > MAX_MENTIONS:
            raise line.error(f"the ranges so far come to more than {MAX_MENTIONS:,} names")
        return names

    def known_nodes(self, line: Line, hostlist: str, nodes: Collection[str] | None) -> tuple[str, ...]:
        """Stale names are no error: Slurm skips them in gres.conf, and reads topology.conf only when told to.

        `nodes` is None where any name may be a dynamic node's.
        """
        names = dict.fromkeys(self.names(line, hostlist))
        if nodes is None:
            return tuple(names)
        if undefined := [name for name in names if name not in nodes]:
            self.note(line, f"{brief(undefined)} is left out, since no NodeName line defines it")
        return tuple(name for name in names if name in nodes)

    def one_each(self, line: Line, key: str, hostlist: str, count: int) -> list[str]:
        """The values of a list that pairs with NodeName by position. A single value serves all the nodes."""
        values = self.names(line, f"[{hostlist}]" if key == "Port" and "[" not in hostlist else hostlist)
        if len(values) not in (1, count):
            raise line.error(f"{key} has {len(values)} values for {count} nodes; give one for each")
        return values * count if len(values) == 1 else values


def require_new(what: str, name: str, defined: Collection[str], line: Line) -> None:
    if name in defined:
        raise line.error(f"the {what} {name} is defined twice; keep one definition")


def brief(names: Collection[str]) -> str:
    folded = fold(names)
    return folded if len(folded) <= 100 else f"{folded[:97]}..."
