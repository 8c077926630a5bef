"""The inputs of a planner: the config, the live state and the run's options."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

from muster.config.problems import KeyPath
from muster.config.sections.cluster import SiteSection
from muster.config.sections.nodes import NodeGroup
from muster.errors import InputError, MusterError
from muster.plan.hardware import SettledHardware, settle_hardware
from muster.plan.model import Step
from muster.plan.observed import Answer, HostView, Job, Live, Observed
from muster.plan.options import Options
from muster.plan.state import State
from muster.platforms.debian import DEBIAN_13
from muster.platforms.platform import Packaging
from muster.render.alike import Alike, without_memory
from muster.render.facts import Facts, Host
from muster.render.hosts import host_state
from muster.render.layout import SLURM_FILES, config_dir
from muster.render.packages import packaging_for
from muster.render.resources import RoleState
from muster.site.model import Cluster
from muster.site.sources import Sources
from muster.slurm.hostlist import fold
from muster.slurm.model import SlurmConfig
from muster.slurm.reader import read_config
from muster.slurm.version import DEFAULT, SlurmVersion

_SLURM_SIDE = frozenset(
    {"names", "hostnames", "cpus", "sockets", "cores_per_socket", "threads_per_core", "memory", "features", "slurm"}
)


@dataclass(frozen=True, eq=False)
class HostClass:
    """Hosts that want the same and have the same, so that thousands are planned as one."""

    host: Host
    view: HostView
    states: Mapping[str, RoleState]
    names: list[str]


@dataclass(frozen=True)
class PlanContext:
    cluster: Cluster
    observed: Observed
    options: Options
    done: tuple[Step, ...] = ()
    """What earlier rounds of this run carried out."""
    rollback_to: Mapping[str, str] | None = None
    """Set once a change has failed: these files then stand in for the declared ones."""
    rollback_name: str = ""
    """That of the restore point which they are from."""
    failure: str = ""
    """The error that the run is rolling back for."""
    tested: frozenset[str] = frozenset()
    """The nodes on which this run has tried a test job."""
    selects: Callable[[Collection[str]], bool] = lambda tags: True
    """Whether --tags leaves work with these tags in the run."""
    now: float = 0
    sources: Sources = field(default_factory=Sources)

    def locate(self, path: KeyPath) -> str:
        """The file and line of one of the cluster's keys."""
        document, main = self.sources.document(self.cluster.registry.schema), self.cluster.main
        if main:
            names = [section.name.lower() for section in cast(SiteSection, main.config).additional_clusters]
            path = ("additional_clusters", names.index(self.cluster.name), *path)
        return document.nearest(path).place

    @cached_property
    def state(self) -> State:
        return self.observed.controller.state if self.observed.controller else State()

    @property
    def live(self) -> Live | None:
        return self.observed.controller.live if self.observed.controller else None

    @property
    def known_jobs(self) -> tuple[Job, ...]:
        """Empty too when slurmctld is silent, so check `live` before removing anything."""
        return self.live.jobs if self.live else ()

    @property
    def answers(self) -> Mapping[str, Answer]:
        return self.observed.controller.answers if self.observed.controller else {}

    def did(self, action: str) -> bool:
        return any(step.action == action for step in self.done)

    @cached_property
    def running_files(self) -> Mapping[str, str]:
        """The files that jobs may depend on: by name, and those that they include by path. Empty on bare hosts."""
        state, on_disk = self.state, self._files_on_disk()
        if self.live:
            unchanged = not state.attempt and on_disk.get("slurm.conf") == state.applied.get("slurm.conf")
            if self.live.runs_files and not unchanged:
                return on_disk
            return state.applied or on_disk
        if state.attempt and state.attempt.served:
            return on_disk or state.applied
        # Some packages bring an example slurm.conf, which has never run.
        return state.applied or ({} if state.fresh_install else on_disk)

    def _files_on_disk(self) -> dict[str, str]:
        directory = config_dir(self.cluster)
        found = self.observed.controller.files if self.observed.controller else {}
        if f"{directory}/slurm.conf" not in found:
            return {}
        names = {f"{directory}/{name}": name for name in SLURM_FILES}
        return {names.get(path, path): text for path, text in found.items()}

    @cached_property
    def running(self) -> SlurmConfig | None:
        return self.read(self.running_files) if self.running_files else None

    @cached_property
    def desired(self) -> SlurmConfig:
        return (
            self.read(self.rollback_to)
            if self.rollback_to
            else self.cluster.scheduler.slurm_config(self.cluster, self.facts)
        )

    def read(self, files: Mapping[str, str]) -> SlurmConfig:
        directory = config_dir(self.cluster)
        try:
            return read_config({posixpath.join(directory, name): text for name, text in files.items()}, directory)
        except InputError as error:
            raise MusterError(f"cannot tell what the controller runs: {error}") from None

    @cached_property
    def hardware(self) -> SettledHardware:
        return settle_hardware(self.cluster, self.state.hardware, self.observed.hosts)

    @cached_property
    def facts(self) -> Facts:
        observed = self.observed
        controller = observed.hosts.get(self.cluster.controller)
        reply = controller.reply if controller else {"users": {}, "groups": {}}
        pairs = [pair for group in self.cluster.config.nodes for pair in group.hostname_by_node().items()]
        pairs += self.running.hostnames.items() if self.running else ()
        # Under a NodeHostname that is not its own, or that another node has too, slurmd cannot tell which node it is.
        unclear = {name for pair in pairs if pair[0] != pair[1] for name in pair}
        return Facts(
            version=self.slurm_of(controller) if controller else self.cluster.config.packages.slurm.version or DEFAULT,
            hardware=self.hardware.by_node,
            slurm_maker=self.packaging_of(controller).maker if controller else "",
            hostnames={name: own for name, own in observed.hostnames.items() if own != name or name in unclear},
            uids={name: user["uid"] for name, user in reply["users"].items()},
            gids={name: group["gid"] for name, group in reply["groups"].items()},
            secrets={**(observed.controller.secrets if observed.controller else {}), **observed.secrets},
            running=self.running,
            subject_state=self.state.subject_state,
            observations=observed.observations,
            has_firewall=any(view.reply["system"].get("firewall") for view in observed.hosts.values()),
            lab=self.options.lab,
        )

    def slurm_of(self, view: HostView) -> SlurmVersion:
        """The release that a host has, or else will get."""
        slurm = self.cluster.config.packages.slurm
        coming = slurm.version if slurm.repository or slurm.prefix else None
        names = (*(name for names in slurm.names.values() for name in names), self.packaging_of(view).base)
        return view.installed_slurm or coming or view.offered_slurm(names) or (view.platform or DEBIAN_13).slurm

    def packaging_of(self, view: HostView) -> Packaging:
        """Whose packages a host has, or else will get: the controller's, if they can be had."""
        platform, controller = view.platform or DEBIAN_13, self.observed.hosts.get(self.cluster.controller)
        maker = controller.installed_packaging.maker if controller and controller.installed_packaging else ""
        is_offered = view.offered_slurm([platform.packaging_of(maker).base]) is not None
        return view.installed_packaging or packaging_for(self.cluster, platform, maker, is_offered)

    @cached_property
    def reachable(self) -> Mapping[str, HostView]:
        """The hosts that this run may change."""
        limit, lost = self.options.limit, self.observed.lost
        hosts = self.observed.hosts.items()
        return {name: view for name, view in hosts if name not in lost and (limit is None or name in limit)}

    @cached_property
    def host_classes(self) -> tuple[HostClass, ...]:
        cluster, facts = self.cluster, self.facts
        special = (name for role in cluster.registry.roles for name in role.named_hosts(cluster))
        named = {*cluster.config.controller, *cluster.config.login, *cluster.service_hosts, *facts.hostnames, *special}
        groups, machines = Alike(_host_side), Alike(without_memory)
        classes: dict[tuple[object, ...], HostClass] = {}
        rendered: dict[tuple[object, ...], Mapping[str, RoleState]] = {}
        for name, view in self.reachable.items():
            # Only a host that some role treats by name is rendered with its name, and so has a class to itself.
            own = name if name in named else None
            group, hardware = cluster.nodes.get(name), facts.hardware.get(name)
            if own is None:
                group, hardware = group and groups(group), hardware and machines(hardware)
            traits = cluster.traits(name)
            key = own, id(group), id(hardware), id(traits), id(view)
            if key not in classes:
                platform, slurm, packaging = view.platform or DEBIAN_13, self.slurm_of(view), self.packaging_of(view)
                known = cluster.kinds(name), own, platform, slurm, group, hardware
                host = Host(cluster, facts, *known, packaging=packaging, traits=traits)
                wants = own, id(group), id(hardware), id(traits), platform, slurm, packaging
                if wants not in rendered:
                    # What the file declares has failed, and no daemon must be restarted for it.
                    rendered[wants] = {} if self.rollback_to else host_state(host)
                classes[key] = HostClass(host, view, rendered[wants], [])
            classes[key].names.append(name)
        return tuple(classes.values())

    def about_hosts(self, messages: Callable[[HostClass], Iterable[str]]) -> list[str]:
        """Each message once, after the names of all the hosts that it is true of."""
        found: dict[str, list[str]] = defaultdict(list)
        for hosts in self.host_classes:
            for message in messages(hosts):
                found[message] += hosts.names
        return [f"{fold(names)}: {message}" for message, names in found.items()]


def _host_side(group: NodeGroup) -> NodeGroup:
    """Without what only slurm.conf says."""
    return group.model_construct(names=(), **{key: value for key, value in group if key not in _SLURM_SIDE})
