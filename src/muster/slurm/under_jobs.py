"""Which jobs the change of a Slurm option could hurt. It hurts none only where catalog.txt says so."""

import math
from collections.abc import Callable, Iterator, Mapping
from enum import IntEnum

from muster.slurm.catalog import Option, Scope, lookup
from muster.slurm.costs import meaning
from muster.slurm.version import SlurmVersion


class Hurts(IntEnum):
    """Each includes those before it."""

    NOTHING = 0
    STALE_HOSTS = 1
    """The jobs of a host that does not get the change."""
    STARTED_JOBS = 2
    ALL_JOBS = 3


_RULES = {
    "safe": Hurts.NOTHING,
    "fit": Hurts.NOTHING,
    "hosts": Hurts.STALE_HOSTS,
    "started": Hurts.STARTED_JOBS,
    "idle": Hurts.ALL_JOBS,
}
_ENOUGH_PORTS = 1000
_STEPS_SURVIVE_GATHER_CHANGE = SlurmVersion(23, 2)


def hurts(scope: Scope, key: str, old: str | None, new: str | None, version: SlurmVersion) -> Hurts:
    """None is an option that the file leaves out."""
    if old == new:
        return Hurts.NOTHING
    option = lookup(scope, key)
    if option is None:
        return Hurts.ALL_JOBS
    if meaning(option, old, version) == meaning(option, new, version) or (option.ignored and version >= option.ignored):
        return Hurts.NOTHING
    if option.name == "SelectType" and (old or "").endswith("cons_res") and (new or "").endswith("cons_tres"):
        return Hurts.STALE_HOSTS
    if option.name == "JobAcctGatherType":
        return Hurts.STARTED_JOBS if version < _STEPS_SURVIVE_GATHER_CHANGE else Hurts.STALE_HOSTS
    if option.under_jobs == "limit":
        enough = min(_limit(option, old), float(option.floor or "inf"))
        return Hurts.ALL_JOBS if _limit(option, new) < enough else Hurts.NOTHING
    if option.under_jobs == "value":
        return BY_VALUE[scope, option.name]((old or "").lower(), (new or "").lower())
    return _RULES[option.under_jobs]


def hurtful(
    scope: Scope, old: Mapping[str, str], new: Mapping[str, str], version: SlurmVersion
) -> Iterator[tuple[str, Hurts]]:
    for key in {**old, **new}:
        if found := hurts(scope, key, old.get(key), new.get(key), version):
            yield key, found


def _limit(option: Option, value: str | None) -> float:
    text = value or option.default
    try:
        return math.inf if text == option.off else float(text)
    except ValueError:
        return math.inf  # UNLIMITED


def limit_of(scope: Scope, key: str, value: str | None) -> float:
    option = lookup(scope, key)
    return _limit(option, value) if option else math.inf


def is_on(value: str) -> bool:
    return value.lower() in ("yes", "true", "up", "1")


def _flags(value: str) -> set[str]:
    return {flag.strip() for flag in value.split(",")}


def _when(change: Callable[[set[str], set[str]], set[str]], result: Hurts, *flags: str) -> Callable[[str, str], Hurts]:
    return lambda old, new: result if change(_flags(new), _flags(old)).intersection(flags) else Hurts.NOTHING


def _toggled(new: set[str], old: set[str]) -> set[str]:
    return new ^ old


def _added(new: set[str], old: set[str]) -> set[str]:
    return new - old


def _dropped(new: set[str], old: set[str]) -> set[str]:
    return old - new


def _srun_ports(old: str, new: str) -> Hurts:
    """Without a range, a firewall's holes are of no use. In a narrow one, sruns run out of ports."""
    first, _, last = new.partition("-")
    if not new:
        return Hurts.STARTED_JOBS
    is_wide = first.isdecimal() and last.isdecimal() and int(last) - int(first) + 1 >= _ENOUGH_PORTS
    return Hurts.ALL_JOBS if not is_wide else Hurts.STARTED_JOBS if old else Hurts.NOTHING


def _preempt_mode(old: str, new: str) -> Hurts:
    """A job that ran in safety must not be requeued, nor one that would have been requeued be cancelled."""
    harshness = {"suspend": 1, "requeue": 2, "cancel": 3}
    before, after = (max(harshness.get(flag, 0) for flag in _flags(mode)) for mode in (old, new))
    return Hurts.STARTED_JOBS if after > before else Hurts.NOTHING


def _switched_on(old: str, new: str) -> Hurts:
    """A job that was submitted while memory was not enforced may have asked for too little."""
    return Hurts.ALL_JOBS if is_on(new) and not is_on(old) else Hurts.NOTHING


def _requeued_exits(old: str, new: str) -> Hurts:
    """A job that ends with one of these codes does not stay ended."""
    return Hurts.ALL_JOBS if _flags(new) - _flags(old) - {""} else Hurts.NOTHING


def _number(text: str) -> int:
    return int(text) if text.isdecimal() else 0


BY_VALUE: Mapping[tuple[Scope, str], Callable[[str, str], Hurts]] = {
    # Accounting's planner gives an account to the jobs that have none. Nothing gives them a wckey.
    ("slurm", "AccountingStorageEnforce"): _when(_added, Hurts.ALL_JOBS, "wckeys", "all"),
    ("slurm", "CommunicationParameters"): _when(
        _toggled, Hurts.STARTED_JOBS, "enableipv6", "disableipv4", "noinaddrany", "noctldinaddrany", "block_null_hash"
    ),
    ("slurm", "DependencyParameters"): _when(_added, Hurts.ALL_JOBS, "kill_invalid_depend"),
    ("slurm", "JobAcctGatherParams"): _when(_added, Hurts.ALL_JOBS, "overmemorykill"),
    # A node starts no step if it expects the user's groups from a controller that does not send them.
    ("slurm", "LaunchParameters"): _when(_toggled, Hurts.STARTED_JOBS, "disable_send_gids"),
    # Without gang scheduling nothing resumes a suspended job. The rest of the mode is judged queue by queue.
    ("slurm", "PreemptMode"): _when(_toggled, Hurts.STARTED_JOBS, "gang"),
    ("slurm", "PreemptType"): _when(_added, Hurts.STARTED_JOBS, "preempt/qos", "qos"),
    ("slurm", "RequeueExit"): _requeued_exits,
    ("slurm", "RequeueExitHold"): _requeued_exits,
    ("slurm", "SlurmdParameters"): _when(_toggled, Hurts.STARTED_JOBS, "l3cache_as_socket", "numa_node_as_socket"),
    ("slurm", "SchedulerParameters"): _when(_added, Hurts.ALL_JOBS, "kill_invalid_depend"),
    ("slurm", "SlurmctldParameters"): _when(_dropped, Hurts.STALE_HOSTS, "enable_configless"),
    ("slurm", "SrunPortRange"): _srun_ports,
    ("cgroup", "ConstrainRAMSpace"): _switched_on,
    ("cgroup", "ConstrainSwapSpace"): _switched_on,
    ("partition", "PreemptMode"): _preempt_mode,
    ("node", "MemSpecLimit"): lambda old, new: Hurts.STARTED_JOBS if _number(new) > _number(old) else Hurts.NOTHING,
    ("node", "RealMemory"): lambda old, new: Hurts.STARTED_JOBS if _number(new) < _number(old) else Hurts.NOTHING,
    ("node", "State"): _when(_added, Hurts.STARTED_JOBS, "down", "future", "cloud", "fail", "external"),
}
