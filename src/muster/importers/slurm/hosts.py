"""Controllers, addresses and topology."""

import re
from collections import defaultdict
from collections.abc import Mapping
from string import digits
from typing import Any

from muster.config.types import is_ip
from muster.importers.result import given
from muster.importers.slurm.nodes import in_order
from muster.schedulers.managed.render.slurm import controller_line
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig, Switch, uses_blocks


def controllers(config: SlurmConfig) -> tuple[list[str], dict[str, str], list[str]]:
    """Their names, every host's address, and the SlurmctldHost values if those two do not give them."""
    parts = (re.fullmatch(r"(.*?)(?:\((.*)\))?", host, re.DOTALL) for host in config.controllers)
    reached = {found[1]: found[2] or found[1] for found in parts if found}
    addresses = dict(config.addresses)
    addresses |= {name: at for name, at in reached.items() if at != name and name not in config.nodes}
    written = [controller_line(name, at) for name, at in reached.items()]
    derived = [controller_line(name, addresses.get(name) or config.hostnames.get(name, name)) for name in reached]
    return list(reached), addresses, [] if written == derived else written


def folded_addresses(addresses: Mapping[str, str]) -> dict[str, str]:
    """Hosts share an entry where their names and their addresses each fold into one range."""
    families: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, address in addresses.items():
        is_v6 = ":" in address and is_ip(address)  # These do not fold.
        stem = name if is_v6 else name.rstrip(digits)
        families[stem, address.rstrip(digits)].append(name)
    entries: dict[str, str] = {}
    for names in families.values():
        folded = fold(names)
        values = in_order(folded, addresses)
        is_short = "," not in values or values.endswith("]")
        entries |= {folded: values} if is_short else {name: addresses[name] for name in names}
    return entries


def topology(config: SlurmConfig, remarks: list[str]) -> dict[str, Any]:
    switches = _with_nodes(config.switches)
    named = {*config.switches, *(child for switch in config.switches.values() for child in switch.switches)}
    if empty := sorted(named - switches.keys()):
        remarks.append(f"topology.conf: {fold(empty)} is left out, since no node lies below it")
    entries = [
        given({"name": name, "nodes": fold(switch.nodes), "switches": fold(set(switch.switches) & switches.keys())})
        for name, switch in switches.items()
    ]
    if uses_blocks(config.settings):
        sizes = config.block_sizes.split(",") if entries and config.block_sizes else []
        return given({"blocks": entries, "block_sizes": sizes})
    return given({"switches": entries})


def _with_nodes(switches: Mapping[str, Switch]) -> dict[str, Switch]:
    parents = defaultdict(list)
    for name, switch in switches.items():
        for child in switch.switches:
            parents[child].append(name)
    waiting = [name for name, switch in switches.items() if switch.nodes]
    kept = set()
    while waiting:
        name = waiting.pop()
        kept.add(name)
        waiting += parents.pop(name, [])
    return {name: switch for name, switch in switches.items() if name in kept}
