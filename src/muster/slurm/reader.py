"""Read a site's slurm.conf, gres.conf, cgroup.conf and topology.conf into one SlurmConfig."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from muster.slurm.catalog import Scope, options_of
from muster.slurm.grammar import Line, read_lines
from muster.slurm.hostlist import MAX_HOSTS, expand, fold
from muster.slurm.model import NodeDefinition, Pairs, Partition, SlurmConfig, Switch

_OLD_CONTROLLER_KEYS = (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))
_LINES_NOT_KEPT = ("DownNodes", "FrontendName", "PowerAction")


def read_config(files: Mapping[str, str], directory: str = "/etc/slurm") -> SlurmConfig:
    """`files` maps absolute paths to text: the four files in `directory`, each optional, and what they include."""
    return read_with_notes(files, directory)[0]


def read_with_notes(files: Mapping[str, str], directory: str = "/etc/slurm") -> tuple[SlurmConfig, list[str]]:
    """As `read_config`, with a "file:line: remark" for each thing in the files that a SlurmConfig does not keep."""
    notes: list[str] = []
    conf = _SlurmConf(notes)

    def lines(name: str) -> Iterable[Line]:
        path = posixpath.normpath(posixpath.join(directory, name))
        return read_lines(files, path, conf.settings.get("ClusterName", "")) if path in files else ()

    for line in lines("slurm.conf"):
        conf.read(line)
    cgroup: dict[str, str] = {}
    for line in lines("cgroup.conf"):
        for key, value in _spelt("cgroup", line.pairs):
            _set(cgroup, key, value, line, notes)
    controllers = conf.take_controllers()
    return SlurmConfig(
        settings=conf.settings,
        controllers=controllers,
        nodes=_with_gres(conf.nodes, lines("gres.conf"), notes),
        addresses=conf.addresses,
        hostnames=conf.hostnames,
        partitions=conf.partitions(),
        switches=_switches(lines("topology.conf"), conf.nodes, notes),
        cgroup=cgroup,
    ), notes


@dataclass(slots=True)
class _SlurmConf:
    """What slurm.conf has said so far. Partitions and node sets can come before their nodes, so they wait."""

    notes: list[str]
    settings: dict[str, str] = field(default_factory=dict)
    controllers: list[str] = field(default_factory=list)
    nodes: dict[str, NodeDefinition] = field(default_factory=dict)
    addresses: dict[str, str] = field(default_factory=dict)
    hostnames: dict[str, str] = field(default_factory=dict)
    definitions: dict[Pairs, NodeDefinition] = field(default_factory=dict)
    node_defaults: dict[str, str] = field(default_factory=dict)
    partition_defaults: dict[str, str] = field(default_factory=dict)
    partition_lines: dict[str, tuple[Line, dict[str, str]]] = field(default_factory=dict)
    node_set_lines: dict[str, tuple[Line, dict[str, str]]] = field(default_factory=dict)

    def read(self, line: Line) -> None:
        for index, (key, value) in enumerate(_spelt("slurm", line.pairs), start=1):
            if key == "NodeName":
                self._add_nodes(line, value, dict(_spelt("node", line.pairs[index:])))
            elif key == "PartitionName":
                self._add_partition(line, value, dict(_spelt("partition", line.pairs[index:])))
            elif key == "NodeSet":
                _require_new("node set", value, self.node_set_lines, line)
                self.node_set_lines[value] = line, {name.lower(): text for name, text in line.pairs[index:]}
            elif key in _LINES_NOT_KEPT:
                self.notes.append(f"{line.place}: the {key} line is left out")
            else:
                self._add_setting(line, key, value)
                continue
            return  # Those keys own the rest of their line.

    def _add_setting(self, line: Line, key: str, value: str) -> None:
        if key == "SlurmctldHost":
            self.controllers += _names(line, value)
        else:
            _set(self.settings, key, value, line, self.notes)

    def _add_nodes(self, line: Line, hostlist: str, own: dict[str, str]) -> None:
        if hostlist.upper() == "DEFAULT":
            if "NodeAddr" in own or "NodeHostname" in own:
                raise line.error("NodeName=DEFAULT cannot have a NodeAddr or NodeHostname; give them with the nodes")
            self.node_defaults.update(own)
            return
        names = _names(line, hostlist)
        if not names or hostlist.upper() == "ALL":
            raise line.error(f"a node cannot be called {hostlist!r}")
        if len(self.nodes) + len(names) > MAX_HOSTS:
            raise line.error(f"more than {MAX_HOSTS:,} nodes are defined")
        options = self.node_defaults | own
        for key, by_node in (("NodeAddr", self.addresses), ("NodeHostname", self.hostnames)):
            if key in options:
                by_node.update(zip(names, _one_each(line, key, options.pop(key), len(names)), strict=True))
        for name, definition in zip(names, self._definitions(line, options, len(names)), strict=True):
            _require_new("node", name, self.nodes, line)
            self.nodes[name] = definition

    def _definitions(self, line: Line, options: dict[str, str], count: int) -> list[NodeDefinition]:
        """One for each node of a line; they differ only where Port or BcastAddr is a list."""
        lists = {key: _one_each(line, key, options[key], count) for key in ("Port", "BcastAddr") if key in options}
        if not lists:
            return [self._shared(options)] * count
        rows = zip(*lists.values(), strict=True)
        return [self._shared(options | dict(zip(lists, row, strict=True))) for row in rows]

    def _shared(self, options: dict[str, str]) -> NodeDefinition:
        pairs = tuple(options.items())
        return self.definitions.get(pairs) or self.definitions.setdefault(pairs, NodeDefinition(pairs))

    def _add_partition(self, line: Line, name: str, own: dict[str, str]) -> None:
        if name.upper() == "DEFAULT":
            self.partition_defaults.update(own)
            return
        _require_new("partition", name, self.partition_lines, line)
        self.partition_lines[name] = line, self.partition_defaults | own

    def take_controllers(self) -> tuple[str, ...]:
        """The SlurmctldHost values. The older keys leave the settings, and count only where there are none."""
        older = []
        for host_key, address_key in _OLD_CONTROLLER_KEYS:
            host, address = self.settings.pop(host_key, ""), self.settings.pop(address_key, "")
            if host:
                older.append(f"{host}({address})" if address and address != host else host)
        return tuple(self.controllers or older)

    def partitions(self) -> dict[str, Partition]:
        node_sets = {name: self._node_set(name, *rest) for name, rest in self.node_set_lines.items()}
        members: dict[str, tuple[str, ...]] = {}
        partitions = {}
        for name, (line, options) in self.partition_lines.items():
            hostlist = options.get("Nodes", "")
            if hostlist not in members:
                members[hostlist] = self._members(line, hostlist, node_sets)
            partitions[name] = Partition(members[hostlist], {k: v for k, v in options.items() if k != "Nodes"})
        return partitions

    def _node_set(self, name: str, line: Line, options: dict[str, str]) -> tuple[str, ...]:
        if name in self.nodes:
            raise line.error(f"the node set {name} has the name of a node; rename it")
        feature = options.get("feature")
        having = (node for node, what in self.nodes.items() if feature in what.get("Features").split(","))
        return (*self._members(line, options.get("nodes", ""), {}), *(having if feature else ()))

    def _members(self, line: Line, hostlist: str, node_sets: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
        members: list[str] = []
        undefined = []
        for name in dict.fromkeys(_names(line, hostlist)):
            if name in self.nodes:
                members.append(name)
            elif name in node_sets:
                members += node_sets[name]
            elif name.upper() == "ALL":
                members += self.nodes
            else:
                undefined.append(name)
        if undefined:
            raise line.error(f"Nodes names {_brief(undefined)}, which no NodeName line defines")
        return tuple(dict.fromkeys(members))


def _with_gres(nodes: dict[str, NodeDefinition], lines: Iterable[Line], notes: list[str]) -> dict[str, NodeDefinition]:
    """Attach gres.conf's lines. A line's index stands for it, so that equal nodes are worked out once."""
    entries: list[Pairs] = []
    general: list[int] = []
    named: defaultdict[str, list[int]] = defaultdict(list)
    for line in lines:
        options = dict(_spelt("gres", line.pairs))
        hostlists = [options.pop(key) for key in list(options) if key.lower() == "nodename"]
        if not hostlists and "Name" not in options and "AutoDetect" not in options:
            raise line.error("a line of gres.conf needs a Name or an AutoDetect")
        if hostlists:
            for name in dict.fromkeys(_known_nodes(line, hostlists[-1], nodes, notes)):
                named[name].append(len(entries))
        else:
            general.append(len(entries))
        entries.append(tuple(options.items()))
    if not entries:
        return nodes
    shared: dict[NodeDefinition, NodeDefinition] = {}
    by_lines: dict[tuple[int, ...], NodeDefinition] = {}
    attached = {}
    for name, definition in nodes.items():
        own = named.get(name, [])
        if (key := (id(definition), *own)) not in by_lines:
            detects = any("AutoDetect" in dict(entries[index]) for index in own)
            applying = [index for index in general if _applies(dict(entries[index]), definition, detects)]
            complete = NodeDefinition(definition.options, tuple(entries[index] for index in sorted(own + applying)))
            by_lines[key] = shared.setdefault(complete, complete)
        attached[name] = by_lines[key]
    return attached


def _applies(options: dict[str, str], node: NodeDefinition, has_own_autodetect: bool) -> bool:
    """Whether a gres.conf line without NodeName is for this node. A lone AutoDetect is for the nodes with GPUs."""
    resources = {resource.partition(":")[0] for resource in node.get("Gres").split(",")}
    if "Name" in options:
        return options["Name"] in resources
    return "gpu" in resources and not has_own_autodetect


def _switches(lines: Iterable[Line], nodes: Mapping[str, NodeDefinition], notes: list[str]) -> dict[str, Switch]:
    switches: dict[str, Switch] = {}
    for line in lines:
        options = {key.lower(): value for key, value in line.pairs}
        name = options.get("switchname")
        if name is None:
            notes.append(f"{line.place}: the {line.pairs[0][0]} line is left out; only switches are read")
            continue
        _require_new("switch", name, switches, line)
        if ("nodes" in options) == ("switches" in options):
            raise line.error(f"the switch {name} needs either Nodes or Switches, and not both")
        switches[name] = Switch(
            nodes=tuple(dict.fromkeys(_known_nodes(line, options.get("nodes", ""), nodes, notes))),
            switches=tuple(dict.fromkeys(_names(line, options.get("switches", "")))),
        )
    return switches


def _spelt(scope: Scope, pairs: Pairs) -> Iterator[tuple[str, str]]:
    known = options_of(scope)
    for key, value in pairs:
        option = known.get(key.lower())
        yield option.name if option else key, value


def _set(settings: dict[str, str], key: str, value: str, line: Line, notes: list[str]) -> None:
    if settings.get(key, value) != value:
        notes.append(f"{line.place}: {key} is set again; only its last value is kept")
    settings[key] = value


def _require_new(what: str, name: str, defined: Mapping[str, object], line: Line) -> None:
    if name in defined:
        raise line.error(f"the {what} {name} is defined twice; keep one definition")


def _names(line: Line, hostlist: str) -> list[str]:
    try:
        return expand(hostlist)
    except ValueError as error:
        raise line.error(str(error)) from None


def _known_nodes(line: Line, hostlist: str, nodes: Mapping[str, NodeDefinition], notes: list[str]) -> list[str]:
    """Stale names are no error here: Slurm skips them in gres.conf, and reads topology.conf only when told to."""
    names = _names(line, hostlist)
    if undefined := [name for name in names if name not in nodes]:
        notes.append(f"{line.place}: {_brief(undefined)} is left out, since no NodeName line defines it")
    return [name for name in names if name in nodes]


def _one_each(line: Line, key: str, hostlist: str, count: int) -> list[str]:
    """The values of a list that pairs with NodeName by position. A single value serves all the nodes."""
    values = _names(line, f"[{hostlist}]" if key == "Port" and "[" not in hostlist else hostlist)
    if len(values) not in (1, count):
        raise line.error(f"{key} has {len(values)} values for {count} nodes; give one for each")
    return values * count if len(values) == 1 else values


def _brief(names: list[str]) -> str:
    folded = fold(names)
    return folded if len(folded) <= 100 else f"{folded[:97]}..."
