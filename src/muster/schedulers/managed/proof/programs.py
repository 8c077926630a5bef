"""The programs and plugins that Slurm's settings name, and the hosts that need each."""

from collections.abc import Collection, Iterator, Mapping, Set
from typing import Any

from muster.plan.context import HostClass, PlanContext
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
_LUA_SCRIPTS = {"JobSubmitPlugins": "job_submit.lua", "CliFilterPlugins": "cli_filter.lua"}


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
    kinds = _with_login(context, kinds)
    programs = [
        [key, path, _PROGRAMS[key][1] or layout.slurm_user(context.cluster)] for key, path in _programs(settings, kinds)
    ]
    plugins = [
        [key, name]
        for key, value in settings.items()
        if key in _PLUGINS and _PLUGINS[key][0] & kinds
        for name in _plugin_names(key, value, release)
    ]
    return {"programs": programs, "plugins": plugins} if programs or plugins else {}


def _with_login(context: PlanContext, kinds: Collection[str]) -> set[str]:
    return {*kinds, *(["login"] if "controller" in kinds and not context.cluster.config.login else [])}


def _programs(settings: Mapping[str, str], kinds: Set[str]) -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if key in _PROGRAMS and _PROGRAMS[key][0] & kinds:
            paths = (path for line in lines_of(key, value) for path in line.split()[:1])
            yield from ((key, path) for path in paths if path.startswith("/"))


def needed_removals(context: PlanContext) -> list[str]:
    """Files that a setting still needs. slurmctld may miss one only at its next start, so no test job would tell."""
    settings, folder = context.desired.settings, layout.config_dir(context.cluster)

    def problems(hosts: HostClass) -> Iterator[str]:
        kinds, manifest = _with_login(context, hosts.host.kinds), hosts.view.reply["manifest"]
        needed = list(_programs(settings, kinds))
        for key, name in () if hosts.host.configless else _LUA_SCRIPTS.items():
            loaded_on, kind = _PLUGINS[key]
            if loaded_on & kinds and f"{kind}/lua" in _plugin_names(key, settings.get(key, ""), hosts.host.slurm):
                needed.append((key, f"{folder}/{name}"))
        if not needed:
            return
        wanted = {file.path for state in hosts.states.values() for file in state.files}
        written = {path for own in manifest["roles"].values() for path in own.get("files", ())}
        going = written.difference(wanted, manifest.get("preexisting", {}).get("files", ()))
        for key, path in needed:
            if path in going:
                yield f"{key} needs {path}, which this apply would remove; bring it with files:, or change {key}"

    return list(context.about_hosts(problems))
