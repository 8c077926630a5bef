"""Partitions as queues."""

import math
from collections.abc import Iterator
from typing import Any

from muster.importers.result import given
from muster.importers.slurm.options import Carrier
from muster.slurm.hostlist import fold
from muster.slurm.model import Partition, SlurmConfig
from muster.slurm.times import format_duration, parse_duration
from muster.slurm.values import SLURM_YES


def queues(config: SlurmConfig, carrier: Carrier) -> Iterator[dict[str, Any]]:
    defaults = [name for name, partition in config.partitions.items() if _is_default(partition)]
    if len(defaults) > 1:
        carrier.remark("partition", "Default", f"{', '.join(defaults)} are all the default; the last one wins")
    folded: dict[int, str] = {}  # Partitions of the same nodes share one tuple, which may be long.
    for name, partition in config.partitions.items():
        rest = carrier.options("partition", partition.options)
        rest.pop("Default", None)
        if rest.get("State", "").upper() == "UP":
            del rest["State"]
        if id(partition.nodes) not in folded:
            folded[id(partition.nodes)] = fold(partition.nodes)
        sets = [given({"name": key, "feature": feature}) for key, feature in partition.sets]
        members = {"nodes": folded[id(partition.nodes)], "node_sets": sets}
        keys = {"default": name in defaults[-1:] or None, **_times(name, rest, carrier), "slurm": rest}
        yield {"name": name} | (given(members) or {"nodes": []}) | given(keys)


def _is_default(partition: Partition) -> bool:
    return partition.options.get("Default", "").lower() in SLURM_YES


def _times(name: str, options: dict[str, str], carrier: Carrier) -> dict[str, str]:
    """Takes the two times out of `options`."""
    times = {}
    limit = parse_duration(options.pop("MaxTime", "unlimited"))
    if limit is not None:
        times["max_time"] = _duration(limit)
    if "DefaultTime" in options:
        default = parse_duration(options.pop("DefaultTime"))
        if limit is not None and (default is None or default > limit):
            carrier.remark("partition", "DefaultTime", f"DefaultTime of {name} is left out: it is above MaxTime")
        else:
            times["default_time"] = "unlimited" if default is None else _duration(default)
    return times


def _duration(seconds: int) -> str:
    """Slurm keeps whole minutes, and rounds up."""
    return format_duration(math.ceil(seconds / 60) * 60)
