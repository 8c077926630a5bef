"""Where packages come from."""

from muster.config.sections.hosts import HostKind, Repository
from muster.render.facts import Host
from muster.render.resources import File, Package, RoleState
from muster.render.role import Role
from muster.render.templates import fill


def slurm_packages(host: Host, purpose: HostKind | str) -> tuple[Package, ...]:
    """Held, because an unattended upgrade restarts daemons and can leave hosts on different releases."""
    slurm = host.cluster.config.packages.slurm
    own = {str(kind): names for kind, names in slurm.names.items()}
    names = own.get(purpose, host.distribution.packages[purpose])
    return tuple(Package(name, hold="slurm" in name) for name in names if not (slurm.prefix and "slurm" in name))


def _repository(host: Host, repository: Repository) -> list[File]:
    apt = host.distribution.manager == "apt"
    key = "/etc/apt/keyrings/muster-slurm.asc" if apt else "/etc/pki/rpm-gpg/muster-slurm.asc"
    path = "/etc/apt/sources.list.d/muster-slurm.sources" if apt else "/etc/yum.repos.d/muster-slurm.repo"
    text = fill(f"packages/{host.distribution.manager}-source", repository=repository, key=repository.key and key)
    keys = [File(key, host.cluster.assets[repository.key])] if repository.key else []
    # A URL with a password in it is a secret.
    return [*keys, File(path, text, mode=0o600 if "@" in repository.url else 0o644)]


def _state(host: Host) -> RoleState:
    packages = host.cluster.config.packages
    apt = host.distribution.manager == "apt"
    sources = _repository(host, packages.slurm.repository) if packages.slurm.repository else []
    if packages.proxy:
        text = fill(f"packages/{host.distribution.manager}-proxy", proxy=packages.proxy)
        path = "/etc/apt/apt.conf.d/90muster-proxy" if apt else "/etc/dnf/dnf.conf"
        sources.append(File(path, text, mode=0o600 if "@" in packages.proxy else 0o644, block=not apt))
    if apt and packages.slurm.version and not packages.slurm.prefix:
        pin = fill("packages/apt-pin", version=packages.slurm.version)
        sources.append(File("/etc/apt/preferences.d/muster-slurm", pin))
    names = (*host.distribution.packages["repositories"], *packages.extra)
    return RoleState(sources=tuple(sources), packages=tuple(map(Package, names)))


ROLE = Role("packages", _state)
