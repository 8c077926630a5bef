"""Read gres.conf and topology.conf, which refer to slurm.conf's nodes."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from muster.slurm.grammar import Line
from muster.slurm.model import NodeDefinition, Switch
from muster.slurm.reading import Reading, require_new


class _GresLine(NamedTuple):
    line: Line
    options: dict[str, str]
    """Without NodeName."""
    nodes: tuple[str, ...] | None
    """None if it has no NodeName."""


def _gres_line(line: Line, nodes: Collection[str], reading: Reading) -> _GresLine:
    options = dict(reading.spelt("gres", line))
    hostlists = [options.pop(key) for key in list(options) if key.lower() == "nodename"]
    if not hostlists and "Name" not in options and "AutoDetect" not in options:
        raise line.error("a line of gres.conf needs a Name or an AutoDetect; add one")
    return _GresLine(line, options, reading.known_nodes(line, hostlists[-1], nodes) if hostlists else None)


def with_gres(nodes: dict[str, NodeDefinition], lines: Iterable[Line], reading: Reading) -> dict[str, NodeDefinition]:
    """Attach gres.conf's lines. A line's index stands for it, so that equal nodes are worked out once."""
    entries = [_gres_line(line, nodes, reading) for line in lines]
    if not entries:
        return nodes
    general = [index for index, entry in enumerate(entries) if entry.nodes is None]
    named: defaultdict[str, list[int]] = defaultdict(list)
    for index, entry in enumerate(entries):
        for name in entry.nodes or ():
            named[name].append(index)
    shared: dict[NodeDefinition, NodeDefinition] = {}
    worked_out: dict[tuple[int, ...], NodeDefinition] = {}
    attached = {}
    unused = set(general)
    for name, definition in nodes.items():
        own = named.get(name, [])
        key = (id(definition), *own)
        if key not in worked_out:
            detects = any("AutoDetect" in entries[index].options for index in own)
            applying = [index for index in general if _applies(entries[index].options, definition, detects)]
            unused.difference_update(applying)
            gres = tuple(tuple(entries[index].options.items()) for index in sorted(own + applying))
            complete = NodeDefinition(definition.options, gres)
            worked_out[key] = shared.setdefault(complete, complete)
        attached[name] = worked_out[key]
    for index in sorted(unused):
        reading.note(entries[index].line, "this line is left out, since it applies to no node that slurm.conf defines")
    return attached


def _applies(options: dict[str, str], node: NodeDefinition, has_own_autodetect: bool) -> bool:
    """Whether a gres.conf line without NodeName is for this node. A lone AutoDetect is for the nodes with GPUs."""
    resources = {resource.partition(":")[0] for resource in node.get("Gres").split(",")}
    if "Name" in options:
        return options["Name"] in resources
    return "gpu" in resources and not has_own_autodetect


def read_topology(
    lines: Iterable[Line], nodes: Collection[str], blocks: bool, reading: Reading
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
