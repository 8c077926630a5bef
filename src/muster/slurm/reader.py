"""Read a site's slurm.conf, gres.conf, cgroup.conf and topology.conf into one SlurmConfig."""

import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from muster.slurm.grammar import Line, read_lines
from muster.slurm.hostlist import MAX_HOSTS, fold
from muster.slurm.model import NodeDefinition, Pairs, Partition, SlurmConfig, has_dynamic_nodes, uses_blocks
from muster.slurm.reading import Reading, brief, require_new
from muster.slurm.side_files import read_topology, with_dynamic_gres, with_gres

_OLD_CONTROLLER_KEYS = (("ControlMachine", "ControlAddr"), ("BackupController", "BackupAddr"))


def read_config(files: Mapping[str, str], directory: str = "/etc/slurm") -> SlurmConfig:
    """`files` maps absolute paths to text: the four files in `directory`, each optional, and what they include."""
    return read_with_notes(files, directory)[0]


def read_with_notes(
    files: Mapping[str, str], directory: str = "/etc/slurm", main: str = "slurm.conf"
) -> tuple[SlurmConfig, Reading]:
    reading = Reading()
    conf = _SlurmConf(reading)

    def lines(name: str) -> Iterable[Line]:
        path = posixpath.normpath(posixpath.join(directory, name))
        return read_lines(files, path, conf.settings.get("ClusterName", ""), reading.notes) if path in files else ()

    for line in lines(main):
        conf.read(line)
    conf.mark_down_nodes()
    cgroup: dict[str, str] = {}
    for line in lines("cgroup.conf"):
        for key, value in reading.spelt("cgroup", line):
            reading.set(cgroup, key, value, line)
    controllers = conf.take_controllers()
    is_dynamic, partitions = has_dynamic_nodes(conf.settings), conf.partitions()
    conf.resolve_sets_in_settings(partitions)
    gres = conf.nodes, lines("gres.conf"), reading
    nodes, shared_gres = with_dynamic_gres(*gres) if is_dynamic else (with_gres(*gres), ())
    known = None if is_dynamic else nodes
    switches, block_sizes = read_topology(lines("topology.conf"), known, uses_blocks(conf.settings), reading)
    hostnames = {name: host for name, host in conf.hostnames.items() if host != name}
    return SlurmConfig(
        settings=conf.settings,
        controllers=controllers,
        nodes=nodes,
        addresses={name: at for name, at in conf.addresses.items() if at != hostnames.get(name, name)},
        hostnames=hostnames,
        partitions=partitions,
        switches=switches,
        cgroup=cgroup,
        block_sizes=block_sizes,
        shared_gres=shared_gres,
        power_actions=tuple(conf.power_actions),
    ), reading


@dataclass(slots=True)
class _SlurmConf:
    """What slurm.conf has said so far. Partitions and node sets can come before their nodes, so they wait."""

    reading: Reading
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
    down_lines: list[tuple[Line, str, dict[str, str]]] = field(default_factory=list)
    power_actions: list[Pairs] = field(default_factory=list)

    def read(self, line: Line) -> None:
        spelt = self.reading.spelt
        for index, (key, value) in enumerate(spelt("slurm", line), start=1):
            if key == "NodeName":
                self._add_nodes(line, value, dict(spelt("node", line, index)))
            elif key == "PartitionName":
                self._add_partition(line, value, dict(spelt("partition", line, index)))
            elif key == "NodeSet":
                require_new("node set", value, self.node_set_lines, line)
                self.node_set_lines[value] = line, {name.lower(): text for name, text in line.pairs[index:]}
            elif key == "DownNodes":
                self.down_lines.append((line, value, dict(spelt("node", line, index))))
            elif key == "PowerAction":
                self.reading.define("power action", [value], line)
                self.power_actions.append(((key, value), *sorted((k.title(), v) for k, v in line.pairs[index:])))
            elif key == "FrontendName":
                self.reading.note(line, f"the {key} line is left out")
            else:
                self._add_setting(line, key, value)
                continue
            return  # Those keys own the rest of their line.

    def _add_setting(self, line: Line, key: str, value: str) -> None:
        if key == "SlurmctldHost":
            hosts = self.reading.names(line, value)
            self.reading.define("controller", (host.partition("(")[0] for host in hosts), line)
            self.controllers += hosts
        else:
            self.reading.set(self.settings, key, value, line)

    def _add_nodes(self, line: Line, hostlist: str, own: dict[str, str]) -> None:
        if hostlist.upper() == "DEFAULT":
            if "NodeAddr" in own or "NodeHostname" in own:
                raise line.error("NodeName=DEFAULT cannot have a NodeAddr or NodeHostname; give them with the nodes")
            self.node_defaults.update(own)
            return
        names = self.reading.names(line, hostlist)
        if not names or hostlist.upper() == "ALL":
            raise line.error(f"a node cannot be called {hostlist!r}; choose another name")
        if len(self.nodes) + len(names) > MAX_HOSTS:
            raise line.error(f"more than {MAX_HOSTS:,} nodes are defined")
        self.reading.define("node", names, line)
        options = self.node_defaults | own
        for key, by_node in (("NodeAddr", self.addresses), ("NodeHostname", self.hostnames)):
            if key in options:
                by_node.update(zip(names, self.reading.one_each(line, key, options.pop(key), len(names)), strict=True))
        for name, definition in zip(names, self._definitions(line, options, len(names)), strict=True):
            require_new("node", name, self.nodes, line)
            self.nodes[name] = definition

    def _definitions(self, line: Line, options: dict[str, str], count: int) -> list[NodeDefinition]:
        """One for each node of a line; they differ only where Port or BcastAddr is a list."""
        lists = {
            key: self.reading.one_each(line, key, options[key], count)
            for key in ("Port", "BcastAddr")
            if key in options
        }
        if not lists:
            return [self._shared(options)] * count
        rows = zip(*lists.values(), strict=True)
        return [self._shared(options | dict(zip(lists, row, strict=True))) for row in rows]

    def _shared(self, options: dict[str, str]) -> NodeDefinition:
        """Equal nodes get the same object, so that later work is done once for all of them."""
        pairs = tuple(options.items())
        return self.definitions.setdefault(pairs, NodeDefinition(pairs))

    def _add_partition(self, line: Line, name: str, own: dict[str, str]) -> None:
        if name.upper() == "DEFAULT":
            self.partition_defaults.update(own)
            return
        require_new("partition", name, self.partition_lines, line)
        self.reading.define("partition", [name], line)
        self.partition_lines[name] = line, self.partition_defaults | own

    def mark_down_nodes(self) -> None:
        """A DownNodes line says what State and Reason on the nodes' own lines would."""
        for line, hostlist, options in self.down_lines:
            for name in self.reading.known_nodes(line, hostlist, self.nodes):
                self.nodes[name] = self._shared(dict(self.nodes[name].options) | {"State": "DOWN"} | options)

    def take_controllers(self) -> tuple[str, ...]:
        """The SlurmctldHost values. The older keys leave the settings, and count only where there are none."""
        older = []
        for host_key, address_key in _OLD_CONTROLLER_KEYS:
            host, address = self.settings.pop(host_key, ""), self.settings.pop(address_key, "")
            if host:
                older.append(f"{host}({address})" if address and address != host else host)
            if host and self.controllers:
                place = self.reading.places["slurm", host_key]
                self.reading.notes.append(f"{place}: {host_key} is left out; Slurm ignores it beside SlurmctldHost")
        return tuple(self.controllers or older)

    def partitions(self) -> dict[str, Partition]:
        node_sets = {name: self._node_set(name, *rest) for name, rest in self.node_set_lines.items()}
        members: dict[str, tuple[str, ...]] = {}
        partitions = {}
        for name, (line, options) in self.partition_lines.items():
            hostlist = options.get("Nodes", "")
            if hostlist not in members:
                members[hostlist] = self._members(line, hostlist, node_sets)
            rest = {key: value for key, value in options.items() if key != "Nodes"}
            partitions[name] = Partition(members[hostlist], rest, self._open_sets(hostlist))
        return partitions

    def resolve_sets_in_settings(self, partitions: Mapping[str, Partition]) -> None:
        """SuspendExcNodes may name node sets, of which only those that are open to dynamic nodes keep their line."""
        if not (value := self.settings.get("SuspendExcNodes")):
            return
        kept = {name for partition in partitions.values() for name, _ in partition.sets}
        for name, rest in self.node_set_lines.items():
            if name not in kept:
                value = re.sub(rf"(?<![^,]){re.escape(name)}(?![^,:])", fold(self._node_set(name, *rest)), value)
        self.settings["SuspendExcNodes"] = value

    def _open_sets(self, hostlist: str) -> Pairs:
        """Without dynamic nodes, which MaxNodeCount makes room for, a set is no more than its present members."""
        if not has_dynamic_nodes(self.settings):
            return ()
        features = {name: options.get("feature", "") for name, (_, options) in self.node_set_lines.items()}
        items = dict.fromkeys("ALL" if item.upper() == "ALL" else item for item in hostlist.split(","))
        return tuple((item, features.get(item, "")) for item in items if item == "ALL" or features.get(item))

    def _node_set(self, name: str, line: Line, options: dict[str, str]) -> tuple[str, ...]:
        if name in self.nodes:
            raise line.error(f"the node set {name} has the name of a node; rename it")
        feature = options.get("feature", "")
        having = (node for node, what in self.nodes.items() if what.has_feature(feature))
        return (*self._members(line, options.get("nodes", ""), {}), *(having if feature else ()))

    def _members(self, line: Line, hostlist: str, node_sets: Mapping[str, tuple[str, ...]]) -> tuple[str, ...]:
        members: list[str] = []
        undefined = []
        for name in dict.fromkeys(self.reading.names(line, hostlist)):
            if name in self.nodes:
                members.append(name)
            elif name in node_sets:
                members += node_sets[name]
            elif name.upper() == "ALL":
                members += self.nodes
            else:
                undefined.append(name)
        if undefined:
            raise line.error(f"Nodes names {brief(undefined)}, which no NodeName line defines; mend the list")
        return tuple(dict.fromkeys(members))
