"""`files:`."""

from typing import Annotated

from muster.config.sections.hosts import HostKind
from muster.config.types import AbsolutePath, AnyCase, FileMode, Keys, LocalPath, Many, Mark, Section, UnixName
from muster.site.model import Cluster


class SiteFile(Section):
    path: AbsolutePath
    source: LocalPath
    mode: FileMode = "0644"
    owner: UnixName = "root"
    group: UnixName = "root"
    hosts: Many[Annotated[HostKind, AnyCase]] = ("controller", "login", "compute")
    """The kinds of host that get it. Default: all."""


class FileKeys(Keys):
    files: Annotated[tuple[SiteFile, ...], Mark.IGNORED_IF_EXTERNAL] = ()
    """Files of your own to put on the hosts."""


def files_of(cluster: Cluster) -> tuple[SiteFile, ...]:
    return FileKeys.of(cluster.config).files
