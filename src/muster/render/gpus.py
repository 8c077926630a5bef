"""A node's GPUs, as Slurm's generic resources."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from muster.config.sections.gpu import Gpus, Vendor
from muster.config.sections.nodes import NodeGroup
from muster.render.devices import Gpu, type_name
from muster.render.facts import Facts, Hardware, computed_once
from muster.site.model import Cluster
from muster.slurm.hostlist import fold
from muster.slurm.model import Pairs

_UNDECLARED = Gpus.model_construct()
_FIRST_RENDER_NODE = 128


class _Unit(NamedTuple):
    """What Slurm counts as one GPU: a card or a MIG instance."""

    type: str
    files: tuple[str, ...]
    cores: str


def vendor_of(group: NodeGroup, hardware: Hardware | None) -> Vendor:
    return (group.gpus or _UNDECLARED).vendor or (hardware.gpus[0].vendor if hardware and hardware.gpus else "nvidia")


def slurm_cards(group: NodeGroup, hardware: Hardware | None) -> list[Gpu]:
    """The cards that Slurm gets. Where the host has not shown them, they are taken to be at the usual paths."""
    declared, vendor = group.gpus or _UNDECLARED, vendor_of(group, hardware)
    cards = [gpu for gpu in hardware.gpus if gpu.vendor == vendor] if hardware else []
    least = max(declared.usable or (), default=-1) + 1
    count = max(len(cards), least) if declared.count is None else declared.count
    if len(cards) < count:
        stem, first = ("/dev/nvidia", 0) if vendor == "nvidia" else ("/dev/dri/renderD", _FIRST_RENDER_NODE)
        cards = [Gpu(vendor, f"{stem}{first + index}") for index in range(count)]
    return [card for index, card in enumerate(cards[:count]) if declared.usable is None or index in declared.usable]


@computed_once
def has_gpu_nodes(cluster: Cluster, facts: Facts) -> bool:
    alike = {(id(group), id(facts.hardware.get(name))): name for name, group in cluster.nodes.items()}
    return any(slurm_cards(cluster.nodes[name], facts.hardware.get(name)) for name in alike.values())


def _cores(card: Gpu, group: NodeGroup, hardware: Hardware | None) -> str:
    """Slurm wants its own numbers of whole sockets' cores, where the kernel lists threads."""
    if hardware is None or not 0 < len(card.sockets) < hardware.sockets or max(card.sockets) >= hardware.sockets:
        return ""
    figures = ("sockets", "cores_per_socket", "threads_per_core")
    redefined = group.cpus or any(re.match(r"(?i)cpus|procs|boards|sockets|cores|threads", key) for key in group.slurm)
    if redefined or any(getattr(group, key) not in (None, getattr(hardware, key)) for key in figures):
        return ""
    size = hardware.cores_per_socket
    return ",".join(f"{socket * size}-{(socket + 1) * size - 1}" for socket in card.sockets)


def _units(group: NodeGroup, hardware: Hardware | None) -> Iterator[_Unit]:
    declared = (group.gpus or _UNDECLARED).type
    for card in slurm_cards(group, hardware):
        kind, cores = declared or type_name(card.model), _cores(card, group, hardware)
        if card.instances is None:
            yield _Unit(kind, (card.file,), cores)
        for instance in card.instances or ():
            yield _Unit(re.sub(r"[^\w.]", "_", instance.profile), (card.file, *instance.files), cores)


def gpu_resources(group: NodeGroup, hardware: Hardware | None, facts: Facts) -> tuple[list[str], list[Pairs]]:
    """The entries of the node's Gres option, and its gres.conf lines.

    Files are always listed: AutoDetect needs a Slurm that was built with the vendor's library.
    """
    units = list(_units(group, hardware))
    if any(unit.type for unit in units):
        # Slurm takes a node's GPUs either all with a type or all without.
        units = [unit._replace(type=unit.type or "unknown") for unit in units]
    alike: dict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for unit in units:
        alike[unit.type, unit.cores, unit.files[1:]].append(unit.files[0])
    lines: list[Pairs] = []
    for (kind, cores, capabilities), files in alike.items():
        devices = ("MultipleFiles", ",".join((*files, *capabilities))) if capabilities else ("File", fold(files))
        flags = ("Flags", f"{vendor_of(group, hardware)}_gpu_env")
        lines.append(
            tuple(pair for pair in (("Name", "gpu"), ("Type", kind), devices, ("Cores", cores), flags) if pair[1])
        )
    counts = [
        f"gpu:{kind}:{count}" if kind else f"gpu:{count}"
        for kind, count in Counter(unit.type for unit in units).items()
    ]
    shares, whole = (group.gpus or _UNDECLARED).shares or 0, [unit for unit in units if len(unit.files) == 1]
    if shares and whole:
        counts.append(f"shard:{shares * len(whole)}")
        if whole == units:
            lines.append((("Name", "shard"), ("Count", str(shares * len(whole)))))
        else:
            lines += [(("Name", "shard"), ("Count", str(shares)), ("File", unit.files[0])) for unit in whole]
    return counts, lines
