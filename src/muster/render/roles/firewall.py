"""The cluster's ports, on hosts whose ufw or firewalld is on."""

from collections.abc import Iterator

from muster.config.sections.storage import Firewall
from muster.render import shares
from muster.render.accounting import slurmdbd_port
from muster.render.facts import Facts, Host
from muster.render.host_programs import LIBRARY
from muster.render.layout import own_setting
from muster.render.resources import Command, File, RoleState
from muster.render.role import Role
from muster.render.roles.monitoring import NODE_EXPORTER_PORT, server_host
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings

SRUN_PORTS = "60001-63000"
_PROGRAM = f"{LIBRARY}/firewall"
_NFS_PORT = 2049


def _policy(cluster: Cluster, facts: Facts) -> Firewall | None:
    config = cluster.config
    if "firewall" in config.model_fields_set:
        return config.firewall
    # The only host with a firewall may be unreachable in this run, so ports that were opened stay open.
    opened = facts.running and facts.running.settings.get("SrunPortRange") == SRUN_PORTS
    return Firewall() if config.defaults == "muster" and (facts.has_firewall or opened) else None


def _ports(host: Host) -> Iterator[int | str]:
    cluster, config = host.cluster, host.cluster.config
    monitoring, is_controller = config.monitoring, "controller" in host.kinds
    if is_controller:
        yield own_setting(cluster, "SlurmctldPort", "6817")
    if "compute" in host.kinds:
        yield own_setting(cluster, "SlurmdPort", "6818")
    yield own_setting(cluster, "SrunPortRange", SRUN_PORTS)
    if config.accounting and not config.accounting.shared and host.name == cluster.controller:
        yield slurmdbd_port(cluster)
    if config.rest and config.rest.tls and is_controller:
        yield config.rest.tls.port
    if monitoring and monitoring.node_exporter:
        yield NODE_EXPORTER_PORT
    if monitoring and monitoring.queue_metrics and is_controller:
        yield monitoring.queue_metrics_port
    server = monitoring.prometheus if monitoring else None
    if server and host.name == server_host(cluster) and not server.listen.startswith(("127.", "::1")):
        yield server.port
    if any(shares.serves(host, share) for share in config.storage):
        yield _NFS_PORT


def _rule(port: str, source: str) -> Command:
    what = "every port" if port == "any" else f"port {port}"
    name = f"open {what}" if source == "any" else f"open {what} to {source}"
    check, run, undo = ((_PROGRAM, action, port, source) for action in ("check", "open", "close"))
    return Command(name, check, run, undo)


def _state(host: Host) -> RoleState | None:
    if not (policy := _policy(host.cluster, host.facts)):
        return None
    rules = [(str(port), source) for port in _ports(host) for source in policy.sources or ("any",)]
    rules += [("any", source) for source in policy.trusted]
    return RoleState(
        files=(File(_PROGRAM, fill("hosts/firewall"), 0o755),),
        commands=tuple(_rule(*rule) for rule in dict.fromkeys(rules)),
    )


def _slurm_settings(cluster: Cluster, facts: Facts) -> Settings:
    return {"SrunPortRange": SRUN_PORTS} if _policy(cluster, facts) else {}


ROLE = Role("firewall", _state, _slurm_settings)
