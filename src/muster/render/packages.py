"""Slurm's packages, and the repositories that packages come from."""

from muster.config.sections.hosts import Repository
from muster.render.facts import Host
from muster.render.resources import File, Package
from muster.render.templates import fill


def slurm_packages(host: Host, purpose: str) -> tuple[Package, ...]:
    """Held, because an unattended upgrade restarts daemons and can leave hosts on different releases."""
    slurm = host.cluster.config.packages.slurm
    own = {str(kind): names for kind, names in slurm.names.items()}
    names = own.get(purpose, host.platform.slurm_packages[purpose])
    return tuple(Package(name, hold="slurm" in name) for name in names if not (slurm.prefix and "slurm" in name))


def mode_for(url: str) -> int:
    """Of a file that holds the URL. One with a password in it is a secret."""
    return 0o600 if "@" in url else 0o644


def repository_files(host: Host, name: str, repository: Repository) -> tuple[File, ...]:
    platform = host.platform
    key_path = platform.repository_key_file.format(name)
    text = fill(
        f"packages/{platform.manager}-source", name=name, repository=repository, key=repository.key and key_path
    )
    keys = [File(key_path, host.cluster.assets[repository.key])] if repository.key else []
    return *keys, File(platform.repository_file.format(name), text, mode_for(repository.url))
