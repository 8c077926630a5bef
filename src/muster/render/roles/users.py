"""Users and groups, with the same ids on every host."""

from zlib import crc32

from muster.render import shares
from muster.render.facts import Facts, Host
from muster.render.layout import slurm_user
from muster.render.resources import File, Group, RoleState, User
from muster.render.role import Role
from muster.render.templates import NOTICE, fill
from muster.site.model import Cluster

SLURM_ID = 64030
"""The id that Debian's packages give Slurm's user."""
DERIVED_IDS = range(20_000, 60_000)
FIRST_ORDINARY_ID = 1000
_KEYS = "/etc/ssh/muster-keys"
_HOST_GROUPS = frozenset({"adm", "sudo", "wheel", "users", "video", "render", "docker", "systemd-journal"})


def derived_id(name: str) -> int:
    """From the name alone, so that hosts added later agree without anything being stored."""
    return DERIVED_IDS[crc32(name.encode()) % len(DERIVED_IDS)]


def site_group(cluster: Cluster, facts: Facts, name: str) -> Group:
    """A group that the file mentions. One that the distribution brings keeps each host's own id."""
    declared = next((group.gid for group in cluster.config.groups if group.name == name), None)
    if declared is None and (name in _HOST_GROUPS or facts.gids.get(name, FIRST_ORDINARY_ID) < FIRST_ORDINARY_ID):
        return Group(name, system=True)
    return Group(name, declared or facts.gids.get(name) or derived_id(name))


def _keys(host: Host) -> tuple[File, ...]:
    """Outside the homes, which are the users' own and may be shared or not yet mounted."""
    keys = {user.name: user.ssh_keys for user in host.cluster.config.users if user.ssh_keys}
    if not keys:
        return ()
    conf = fill("hosts/sshd-keys.conf", users=keys, folder=_KEYS)
    return (
        *(File(f"{_KEYS}/{name}", "\n".join([f"# {NOTICE}", *lines, ""])) for name, lines in keys.items()),
        File("/etc/ssh/sshd_config.d/90-muster-keys.conf", conf, reloads=(host.distribution.sshd_unit,)),
    )


def _state(host: Host) -> RoleState:
    config, facts = host.cluster.config, host.facts
    slurm = slurm_user(host.cluster)
    uid = config.packages.slurm.uid or facts.uids.get(slurm, SLURM_ID)
    groups = {slurm: Group(slurm, facts.gids.get(slurm, uid), system=True)}
    users = [User(slurm, slurm, uid, system=True)]
    shared_home = shares.mounted_homes(host) is not None
    declared = {group.name for group in config.groups}
    for name in (*sorted(declared), *(name for user in config.users for name in user.groups)):
        groups.setdefault(name, site_group(host.cluster, facts, name))
    for user in config.users:
        uid = user.uid or facts.uids.get(user.name) or derived_id(user.name)
        if user.name not in declared:
            groups[user.name] = Group(user.name, user.gid or facts.gids.get(user.name, uid))
        users.append(User(user.name, user.name, uid, user.groups, user.shell, user.comment, shared_home=shared_home))
    return RoleState(groups=tuple(groups.values()), users=tuple(users), files=_keys(host))


ROLE = Role("users", _state)
