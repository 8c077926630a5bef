"""slurmrestd on loopback, the key that signs its tokens, and stunnel in front of it for other machines."""

from muster.config.secrets import Secret
from muster.render import layout
from muster.render.facts import Host
from muster.render.packages import slurm_packages
from muster.render.resources import File, Group, Package, RoleState, Unit, User
from muster.render.role import Generated, Role
from muster.render.templates import fill
from muster.site.model import Cluster
from muster.slurm.model import Settings
from muster.slurm.version import SlurmVersion
from muster.subjects.rest.config import Rest, RestTls, rest_of

SERVICE = "slurmrestd"
CHECK = "/usr/local/sbin/muster-rest-check"
"""Exits 0 if slurmrestd answers a request with a fresh token. Its argument is the number of seconds to keep trying."""
_JWT, _TLS_KEY = "jwt", "rest-tls"
_JWT_FILE = "/etc/muster/rest/jwt.key"
_TLS_SERVICE = "slurmrestd-tls"
_STUNNEL = {"debian": "stunnel4", "el": "stunnel"}
_API_SINCE = {38: (22, 5), 39: (23, 2), 40: (23, 11), 41: (24, 5), 42: (24, 11), 43: (25, 5), 44: (25, 11)}
_ONE_PLUGIN_FROM = 40
"""Each earlier version of the API is a plugin of its own. A release serves its own version and the two before."""


def _newest_api(slurm: SlurmVersion) -> int:
    return max((api for api, since in _API_SINCE.items() if slurm >= SlurmVersion(*since)), default=min(_API_SINCE))


def api_version(slurm: SlurmVersion) -> str:
    return f"v0.0.{_newest_api(slurm)}"


def plugins_without_database(slurm: SlurmVersion) -> str:
    """slurmrestd loads all unless it is told, and those for accounting end it where there is no slurmdbd."""
    newest = _newest_api(slurm)
    own = [f"v0.0.{api}" for api in range(newest - 2, min(newest + 1, _ONE_PLUGIN_FROM))]
    return ",".join(f"openapi/{name}" for name in (*own, *(["slurmctld"] if newest >= _ONE_PLUGIN_FROM else [])))


def _has_slurmdbd(host: Host) -> bool:
    cluster, key = host.cluster, "AccountingStorageType"
    by_muster = any(key in role.slurm_settings(cluster, host.facts) for role in cluster.registry.roles)
    return by_muster or layout.own_setting(cluster, key).endswith("slurmdbd")


def token_settings(cluster: Cluster) -> Settings:
    """For slurm.conf and slurmdbd.conf alike."""
    return {"AuthAltTypes": "auth/jwt", "AuthAltParameters": f"jwt_key={_JWT_FILE}"} if rest_of(cluster) else {}


def token_key(host: Host) -> tuple[File, ...]:
    user, daemons = layout.slurm_user(host.cluster), ("slurmctld", "slurmdbd")
    key = File(_JWT_FILE, host.facts.secret(_JWT), 0o600, user, user, restarts=daemons)
    return (key,) if rest_of(host.cluster) else ()


def _tls_files(host: Host, rest: Rest, tls: RestTls) -> tuple[File, ...]:
    pem, conf = "/etc/muster/rest/tls.pem", "/etc/muster/rest/stunnel.conf"
    text = fill(
        host.cluster, "rest/stunnel.conf", user=SERVICE, pem=pem, listen=tls.listen, port=tls.port, inner_port=rest.port
    )
    unit = fill(host.cluster, f"rest/{_TLS_SERVICE}.service", conf=conf)
    keys = b"\n".join([host.facts.secret(_TLS_KEY), host.cluster.assets[tls.certificate]])
    return (
        File(pem, keys, 0o600, restarts=(_TLS_SERVICE,)),
        File(conf, text, restarts=(_TLS_SERVICE,)),
        File(f"/etc/systemd/system/{_TLS_SERVICE}.service", unit, restarts=(_TLS_SERVICE,)),
    )


def _state(host: Host) -> RoleState | None:
    cluster, rest = host.cluster, rest_of(host.cluster)
    if rest is None or "controller" not in host.kinds:
        return None
    shared = {"prefix": layout.prefix(cluster), "slurm_conf": layout.slurm_conf(cluster), "port": rest.port}
    plugins = "" if _has_slurmdbd(host) else plugins_without_database(host.slurm)
    unit = fill(cluster, f"rest/{SERVICE}.service", user=SERVICE, plugins=plugins, **shared)
    check = fill(cluster, "rest/check", api=api_version(host.slurm), tls=rest.tls, **shared)
    tools = ("curl", *([host.platform.choose(_STUNNEL)] if rest.tls else []))
    return RoleState(
        # slurmrestd refuses to run as root or as Slurm's user.
        groups=(Group(SERVICE, system=True),),
        users=(User(SERVICE, SERVICE, system=True),),
        packages=(*slurm_packages(host, "slurmrestd"), *map(Package, tools)),
        files=(
            *token_key(host),
            File(f"/etc/systemd/system/{SERVICE}.service", unit, restarts=(SERVICE,)),
            File("/etc/systemd/system/slurmctld.service.d/muster-rest.conf", fill(cluster, "rest/slurmctld.conf")),
            File(CHECK, check, 0o755),
            *(_tls_files(host, rest, rest.tls) if rest.tls else ()),
        ),
        units=(Unit(SERVICE, running=False), *([Unit(_TLS_SERVICE)] if rest.tls else [])),
    )


def _secrets(cluster: Cluster) -> dict[str, Secret | Generated]:
    rest = rest_of(cluster)
    if rest is None:
        return {}
    return {_JWT: Generated(32, text=False), **({_TLS_KEY: rest.tls.key} if rest.tls else {})}


def _ports(host: Host) -> list[int]:
    rest = rest_of(host.cluster)
    return [rest.tls.port] if rest and rest.tls and "controller" in host.kinds else []


ROLE = Role(
    "rest", _state, lambda cluster, facts: token_settings(cluster), secrets=_secrets, ports=_ports, touches_jobs=False
)
