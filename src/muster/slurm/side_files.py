"""Read gres.conf and topology.conf, which refer to slurm.conf's nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from muster.slurm.grammar import Line
from muster.slurm.hostlist import fold
from muster.slurm.model import NodeDefinition, Pairs, Switch
from muster.slurm.reading import Reading, require_new


class _GresLine(NamedTuple):
    line: Line
    options: dict[str, str]
    """Without NodeName."""
    nodes: tuple[str, ...] | None
    """None if it has no NodeName."""


def _gres_line(line: Line, nodes: Collection[str] | None, reading: Reading) -> _GresLine:
    options = dict(reading.spelt("gres", line))
    hostlists = [options.pop(key) for key in list(options) if key.lower() == "nodename"]
    if not hostlists and "Name" not in options and "AutoDetect" not in options:
        raise line.error("a line of gres.conf needs a Name or an AutoDetect; add one")
    return _GresLine(line, options, reading.known_nodes(line, hostlists[-1], nodes) if hostlists else None)


def with_gres(
    nodes: Mapping[str, NodeDefinition], lines: Iterable[Line], reading: Reading
) -> Mapping[str, NodeDefinition]:
    entries = [_gres_line(line, nodes, reading) for line in lines]
    attached, unused = _attach(nodes, [(entry.options, entry.nodes) for entry in entries])
    for index in sorted(unused):
        reading.note(entries[index].line, "this line is left out, since it applies to no node that slurm.conf defines")
    return attached


def with_dynamic_gres(
    nodes: Mapping[str, NodeDefinition], lines: Iterable[Line], reading: Reading
) -> tuple[Mapping[str, NodeDefinition], tuple[Pairs, ...]]:
    """Where dynamic nodes may join: the nodes with their lines, and the lines that those others read."""
    entries = [_gres_line(line, None, reading) for line in lines]
    shared = []
    for entry in entries:
        undefined = fold(name for name in entry.nodes or () if name not in nodes)
        if undefined or entry.nodes is None:
            shared.append(tuple(({"NodeName": undefined} if undefined else {}).items()) + tuple(entry.options.items()))
    own, _ = _attach(nodes, [(entry.options, entry.nodes) for entry in entries if entry.nodes is not None])
    return with_shared_gres(own, shared), tuple(shared)


def with_shared_gres(nodes: Mapping[str, NodeDefinition], lines: Iterable[Pairs]) -> Mapping[str, NodeDefinition]:
    """Puts the lines that name no node before the own lines of each node that they apply to."""
    return _attach(nodes, [(options, None) for options in map(dict, lines) if "NodeName" not in options])[0]


def _attach(
    nodes: Mapping[str, NodeDefinition], entries: Sequence[tuple[dict[str, str], tuple[str, ...] | None]]
) -> tuple[Mapping[str, NodeDefinition], set[int]]:
    """Also gives the general lines that no node took. An index stands for a line, so equal nodes are done once."""
    if not entries:
        return nodes, set()
    general = [index for index, (_, names) in enumerate(entries) if names is None]
    named: defaultdict[str, list[int]] = defaultdict(list)
    for index, (_, names) in enumerate(entries):
        for name in names or ():
            named[name].append(index)
    shared: dict[NodeDefinition, NodeDefinition] = {}
    worked_out: dict[tuple[int, ...], NodeDefinition] = {}
    attached = {}
    unused = set(general)
    for name, definition in nodes.items():
        own = named.get(name, [])
        key = (id(definition), *own)
        if key not in worked_out:
            own_lines = (*map(dict, definition.gres), *(entries[index][0] for index in own))
            detects = any("AutoDetect" in options for options in own_lines)
            applying = [index for index in general if _applies(entries[index][0], definition, detects)]
            unused.difference_update(applying)
            gres = tuple(tuple(entries[index][0].items()) for index in sorted(own + applying))
            complete = NodeDefinition(definition.options, gres + definition.gres)
            worked_out[key] = shared.setdefault(complete, complete)
        attached[name] = worked_out[key]
    return attached, unused


def _applies(options: dict[str, str], node: NodeDefinition, has_own_autodetect: bool) -> bool:
    """Whether a gres.conf line without NodeName is for this node. A lone AutoDetect is for the nodes with GPUs."""
    resources = {resource.partition(":")[0] for resource in node.get("Gres").split(",")}
    if "Name" in options:
        return options["Name"] in resources
    return "gpu" in resources and not has_own_autodetect


def read_topology(
    lines: Iterable[Line], nodes: Collection[str] | None, blocks: bool, reading: Reading
) -> tuple[dict[str, Switch], str]:
    """The switches or the blocks, and BlockSizes."""
    switches: dict[str, Switch] = {}
    sizes = ""
    kind = "block" if blocks else "switch"
    for line in lines:
        options = {key.lower(): value for key, value in line.pairs}
        name = options.get(f"{kind}name")
        if blocks and "blocksizes" in options:
            sizes = options["blocksizes"]
        elif name is None:
            reading.note(line, f"the {line.pairs[0][0]} line is left out; this site's TopologyPlugin does not read it")
        if name is None:
            continue
        require_new(kind, name, switches, line)
        reading.define("switch", [name], line)
        if ("nodes" in options) == ("switches" in options):
            raise line.error(f"the {kind} {name} needs either Nodes or Switches, and not both")
        for key, _ in line.pairs:
            if key.lower() not in (f"{kind}name", "nodes", "switches", "blocksizes"):
                reading.note(line, f"{key} is left out; Slurm makes no use of it")
        switches[name] = Switch(
            nodes=reading.known_nodes(line, options.get("nodes", ""), nodes),
            switches=tuple(dict.fromkeys(reading.names(line, options.get("switches", "")))),
        )
    return switches, sizes
