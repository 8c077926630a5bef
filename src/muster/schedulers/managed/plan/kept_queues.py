"""Under ReconfigFlags=KeepPartInfo or KeepPartState, a live queue's values beat the file's.

So what the file changes is also set with scontrol, and what the admin has set by hand stays.
"""

from collections.abc import Iterator, Sequence

from muster.plan import operations
from muster.plan.model import Operation
from muster.schedulers.managed.render.slurm_files import members
from muster.slurm.model import Partition, SlurmConfig

_SWITCHES = (
    "Default DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN OverSubscribe PowerDownOnIdle ReqResv RootOnly"
)
_ZERO = "DefMemPerCPU DefMemPerNode MaxMemPerCPU MaxMemPerNode GraceTime MinNodes"
_LEFT_OUT = {
    **dict.fromkeys(_SWITCHES.split(), "NO"),
    **dict.fromkeys(_ZERO.split(), "0"),
    **dict.fromkeys(("AllocNodes", "AllowAccounts", "AllowGroups", "AllowQos"), "ALL"),
    **dict.fromkeys(("Alternate", "DenyAccounts", "DenyQos", "QOS"), ""),
    **dict.fromkeys(("MaxCPUsPerNode", "MaxCPUsPerSocket", "MaxNodes", "MaxTime"), "UNLIMITED"),
    **dict.fromkeys(("Priority", "PriorityJobFactor", "PriorityTier"), "1"),
    "CpuBind": "off",
    "State": "UP",
}
"""The options that Slurm keeps, each with the value that leaving it out means."""


def keeps_live_partitions(config: SlurmConfig) -> bool:
    return "keeppart" in _flags(config)


def _flags(config: SlurmConfig) -> str:
    return config.settings.get("ReconfigFlags", "").lower()


def _kept_values(queue: Partition, config: SlurmConfig) -> dict[str, str]:
    # scontrol cannot make a queue follow another value again, so it gets that value.
    left_out = _LEFT_OUT | {
        "DefaultTime": queue.options.get("MaxTime", "UNLIMITED"),
        "OverTimeLimit": config.settings.get("OverTimeLimit", "0"),
        "PreemptMode": config.settings.get("PreemptMode", "OFF"),
    }
    given = {key: value for key, value in queue.options.items() if key in left_out}
    # What is given comes last, since a default for each CPU and one for each node share a field.
    return {key: value for key, value in left_out.items() if key not in given} | given


def updates(earlier: Sequence[SlurmConfig], config: SlurmConfig) -> Iterator[Operation]:
    """For each value in which a queue of `config` differs from one of `earlier`."""
    if not keeps_live_partitions(config):
        return
    for name, queue in config.partitions.items():
        new = _kept_values(queue, config) | {"Nodes": members(queue, config)}
        olds = [
            _kept_values(old, other) | {"Nodes": members(old, other)}
            for other in earlier
            if (old := other.partitions.get(name))
        ]
        keys = new if "keeppartinfo" in _flags(config) else ["State"]
        if changed := [f"{key}={new[key]}" for key in keys if any(old[key] != new[key] for old in olds)]:
            yield operations.run(
                "scontrol", "update", f"PartitionName={name}", *changed, doing=f"change the queue {name}"
            )
