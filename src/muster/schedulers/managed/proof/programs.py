"""The programs and plugins that Slurm's settings name, and the hosts that need each."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from muster.plan.context import PlanContext
from muster.plan.model import NO_ROLE, HostTask, OnHosts, Stage
from muster.render import layout
from muster.slurm.catalog import lookup
from muster.slurm.model import SlurmConfig
from muster.slurm.values import lines_of
from muster.slurm.version import SlurmVersion

_CONTROLLER, _NODES = frozenset({"controller"}), frozenset({"compute"})
_DAEMONS = _CONTROLLER | _NODES
_ALL = _DAEMONS | {"login"}
_SLURM_USER = ""

_PROGRAMS: Mapping[str, tuple[frozenset[str], str]] = {
    **dict.fromkeys(
        (
            *("PrologSlurmctld", "EpilogSlurmctld", "MailProg", "ResvProlog", "ResvEpilog"),
            *(
                "ResumeProgram",
                "ResumeFailProgram",
                "SuspendProgram",
                "SlurmctldPrimaryOnProg",
                "SlurmctldPrimaryOffProg",
            ),
        ),
        (_CONTROLLER, _SLURM_USER),
    ),
    **dict.fromkeys(
        ("Prolog", "Epilog", "HealthCheckProgram", "RebootProgram", "UnkillableStepProgram"), (_NODES, "root")
    ),
    **dict.fromkeys(("TaskProlog", "TaskEpilog"), (_NODES, "nobody")),
    **dict.fromkeys(("SrunProlog", "SrunEpilog"), (_NODES | {"login"}, "nobody")),
}
"""Where each runs, and as whom."""
_PLUGINS: Mapping[str, tuple[frozenset[str], str]] = {
    "AccountingStorageType": (_CONTROLLER, "accounting_storage"),
    "AcctGatherEnergyType": (_DAEMONS, "acct_gather_energy"),
    "AcctGatherFilesystemType": (_DAEMONS, "acct_gather_filesystem"),
    "AcctGatherInterconnectType": (_DAEMONS, "acct_gather_interconnect"),
    "AcctGatherProfileType": (_DAEMONS, "acct_gather_profile"),
    "AuthAltTypes": (_CONTROLLER, "auth"),
    "AuthType": (_ALL, "auth"),
    "BurstBufferType": (_CONTROLLER, "burst_buffer"),
    "CertgenType": (_ALL, "certgen"),
    "CertmgrType": (_DAEMONS, "certmgr"),
    "CliFilterPlugins": (_ALL, "cli_filter"),
    "CoreSpecPlugin": (_NODES, "core_spec"),
    "CredType": (_DAEMONS, "cred"),
    "ExtSensorsType": (_CONTROLLER, "ext_sensors"),
    "HashPlugin": (_ALL, "hash"),
    "JobAcctGatherType": (_DAEMONS, "jobacct_gather"),
    "JobCompType": (_CONTROLLER, "jobcomp"),
    "JobContainerType": (_NODES, "job_container"),
    "JobSubmitPlugins": (_CONTROLLER, "job_submit"),
    "MCSPlugin": (_CONTROLLER, "mcs"),
    "MetricsType": (_CONTROLLER, "metrics"),
    "MpiDefault": (_NODES | {"login"}, "mpi"),
    "NamespaceType": (_NODES, "namespace"),
    "NodeFeaturesPlugins": (_DAEMONS, "node_features"),
    "PowerPlugin": (_CONTROLLER, "power"),
    "PreemptType": (_CONTROLLER, "preempt"),
    "PrEpPlugins": (_DAEMONS, "prep"),
    "PrioritySiteFactorPlugin": (_CONTROLLER, "site_factor"),
    "PriorityType": (_CONTROLLER, "priority"),
    "ProctrackType": (_NODES, "proctrack"),
    "RoutePlugin": (_ALL, "route"),
    "SchedulerType": (_CONTROLLER, "sched"),
    "SelectType": (_DAEMONS, "select"),
    "SwitchType": (_DAEMONS, "switch"),
    "TaskPlugin": (_NODES, "task"),
    "TLSType": (_ALL, "tls"),
    "TopologyPlugin": (_DAEMONS, "topology"),
}
"""Where each is loaded, and its kind."""


def _plugin_names(setting: str, value: str, release: SlurmVersion) -> list[str]:
    """None for a setting that this release maps to another, or no longer reads."""
    option = lookup("slurm", setting)
    if option and any(since and release >= since for since in (option.outdated, option.ignored)):
        return []
    names = (name.strip().rpartition("/")[2] for name in value.split(","))
    return [f"{_PLUGINS[setting][1]}/{name}" for name in names if name not in ("", "none")]


def check(
    context: PlanContext, before: SlurmConfig, after: SlurmConfig, only: Collection[str] | None = None
) -> Iterator[Stage]:
    """Of the settings that change; on a node that is new, of all."""
    changed = {key for key, value in after.settings.items() if before.settings.get(key) != value}
    changed |= _PLUGINS.keys() if "PluginDir" in changed else set()
    tasks: dict[str, HostTask] = {}
    for hosts in context.host_classes:
        names = [name for name in hosts.names if only is None or name in only]
        new = {name for name in names if name in after.nodes and name not in before.nodes}
        for group, keys in ((new, after.settings.keys()), (set(names) - new, changed)):
            settings = {key: after.settings[key] for key in after.settings if key in keys}
            if group and (request := _request(context, settings, hosts.host.kinds, hosts.host.slurm)):
                # A lab's hosts are bare, and lack the programs that the admin has put on the real ones.
                request |= {
                    "plugin_dir": after.settings.get("PluginDir", ""),
                    "lenient": context.options.lab and group is new,
                }
                request["lenient"] |= context.options.lab and not before.settings
                tasks |= dict.fromkeys(sorted(group), HostTask(None, {"programs": request}, fatal=True))
    yield OnHosts(NO_ROLE, tasks)


def _request(
    context: PlanContext, settings: Mapping[str, str], kinds: Collection[str], release: SlurmVersion
) -> dict[str, Any]:
    kinds = {*kinds, *(["login"] if "controller" in kinds and not context.cluster.config.login else [])}
    programs = [
        [key, path, _PROGRAMS[key][1] or layout.slurm_user(context.cluster)]
        for key, value in settings.items()
        if key in _PROGRAMS and _PROGRAMS[key][0] & kinds
        for line in lines_of(key, value)
        for path in line.split()[:1]
        if path.startswith("/")
    ]
    plugins = [
        [key, name]
        for key, value in settings.items()
        if key in _PLUGINS and _PLUGINS[key][0] & kinds
        for name in _plugin_names(key, value, release)
    ]
    return {"programs": programs, "plugins": plugins} if programs or plugins else {}
