"""What it takes to make a running Slurm follow a changed setting."""

from enum import IntEnum
from typing import Literal

from muster.slurm.catalog import Option, lookup
from muster.slurm.version import SlurmVersion


class Cost(IntEnum):
    """Each cost includes those below it: after restarting the controller alone, reconfigure so that nodes follow."""

    NONE = 0
    RECONFIGURE = 1
    RESTART_CONTROLLER = 2
    RESTART_ALL = 3
    ENDS_JOBS = 4


_CLASSES = {
    "reconfigure": Cost.RECONFIGURE,
    "controller": Cost.RESTART_CONTROLLER,
    "all": Cost.RESTART_ALL,
    "jobs": Cost.ENDS_JOBS,
}
RECONFIGURE_RESTARTS = SlurmVersion(23, 11)
"""From this release, `scontrol reconfigure` starts fresh daemons."""
_CONS_TRES_IS_DEFAULT = SlurmVersion(23, 11)
_STEPS_SURVIVE_GATHER_CHANGE = SlurmVersion(23, 2)

_FLAG_CLASSES = {
    "SlurmctldParameters": {"enable_configless": "controller", "node_reg_mem_percent": "controller*"},
    "SchedulerParameters": dict.fromkeys(
        ("no_backup_scheduling", "max_script_size", "max_submit_line_size"), "controller*"
    ),
    # These decide which addresses the daemons listen on.
    "CommunicationParameters": {
        "enableipv6": "all",
        "disableipv4": "all",
        "noinaddrany": "all",
        "noctldinaddrany": "controller",
    },
}
"""Flags that cost more to turn on or off than the list that holds them."""
_ANY_CASE = ("ClusterName", "PrologFlags", "SelectTypeParameters")
_NAMES_PLUGINS = ("Type", "Types", "Plugin", "Plugins")


def setting_cost(
    scope: Literal["slurm", "cgroup", "partition"], key: str, old: str | None, new: str | None, version: SlurmVersion
) -> Cost:
    """The cost of changing one setting; None is a setting that the file leaves out."""
    if old == new:
        return Cost.NONE
    option = lookup(scope, key)
    if option is None:
        return Cost.ENDS_JOBS
    before, after = meaning(option, old, version), meaning(option, new, version)
    if before == after or (option.ignored and version >= option.ignored):
        return Cost.RECONFIGURE  # The daemons compare a hash of the text, and complain until they have read it.
    if option.name == "SelectType" and (before, after) == ({"cons_res"}, {"cons_tres"}):
        return Cost.RESTART_ALL
    if option.name == "JobAcctGatherType" and version < _STEPS_SURVIVE_GATHER_CHANGE:
        return Cost.ENDS_JOBS
    flags = _FLAG_CLASSES.get(option.name, {})
    changed = {flag.partition("=")[0] for flag in before ^ after}
    classes = [option.cost, *(flags[flag] for flag in changed if flag in flags)]
    return max(_cost(name, version) for name in classes)


def node_list_cost(version: SlurmVersion) -> Cost:
    """The cost of adding or removing idle nodes, or of changing their hardware.

    Before 23.11 a reconfigure is not just too little: it makes slurmctld exit.
    """
    return _cost("all*", version)


def _cost(name: str, version: SlurmVersion) -> Cost:
    if name.endswith("*") and version >= RECONFIGURE_RESTARTS:
        return Cost.RECONFIGURE
    return _CLASSES[name.removesuffix("*")]


def meaning(option: Option, value: str | None, version: SlurmVersion) -> set[str]:
    """A value without its spelling, so that writing out a default is not taken for a change of plugin or path."""
    if value is None and option.name == "SelectType":
        return {"cons_tres" if version >= _CONS_TRES_IS_DEFAULT else "linear"}
    text = option.default if value is None else value
    if option.name.endswith(_NAMES_PLUGINS):
        return {plugin.strip().rpartition("/")[2] for plugin in text.split(",")} - {"", "none"}
    if option.name in _FLAG_CLASSES or option.name in _ANY_CASE or option.kind == "bool":
        return {flag.strip() for flag in text.lower().split(",")}
    return {text.rstrip("/") or text}
