"""What goes on the hosts beside Slurm's settings: `ssh:`, `packages:`, `files:`, `users:` and `groups:`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from muster.config.types import (
    AbsolutePath,
    AnyCase,
    FileMode,
    LocalPath,
    Many,
    PackageName,
    Port,
    Section,
    Text,
    UnixName,
    Url,
    Version,
    matching,
)

UnixId = Annotated[int, Field(ge=1, le=2**32 - 2)]
HostKind = Literal["controller", "login", "compute"]


def _public_key(line: str) -> str:
    """The text is not repeated, as it may be a private key."""
    if not re.search(r"(^| )(ssh|ecdsa|sk)-[\w@.-]+ AAAA[A-Za-z0-9+/]{20,}={0,2}( |$)", line):
        raise ValueError("is not a public key; paste the line from a .pub file, such as ssh-ed25519 AAAA... ada@laptop")
    return line


class Ssh(Section):
    user: Annotated[str, matching(r"\w[\w.@-]*", "a login name")] | None = None
    """Root, or a user who may use sudo."""
    port: Port | None = None
    key: Annotated[str, matching(r"[^{}\"\x00-\x1f]+", "a file's path")] | None = None
    """The private key's file, relative to config.yml."""


class Repository(Section):
    url: Url
    suite: Annotated[str, matching(r"[\w./-]+", "a suite's name")] = "./"
    """For apt. The default is a flat repository."""
    components: Many[PackageName] = ()
    key: LocalPath | None = None
    """The public key that signs it, in ASCII armour."""
    trusted: bool = False
    """Take its packages unsigned."""


class SlurmPackages(Section):
    version: Version | None = None
    """The release, such as 24.11. Default: the one that the hosts have or are offered."""
    repository: Repository | None = None
    names: dict[Annotated[HostKind, AnyCase], Many[PackageName]] = Field(default_factory=dict)
    """The packages for each kind of host, where the repository's names differ from the distribution's."""
    prefix: AbsolutePath | None = None
    """Where a self-built Slurm lies on every host. No Slurm package is installed."""
    config_dir: AbsolutePath | None = None
    """Where that Slurm looks for slurm.conf. Default: etc under the prefix, else /etc/slurm."""
    uid: UnixId | None = None
    """The id of Slurm's user and group. Default: the controller's, else 64030."""


class Packages(Section):
    slurm: SlurmPackages = SlurmPackages.model_construct()
    proxy: Url | None = None
    """An HTTP proxy for the package manager."""
    extra: Many[PackageName] = ()
    """More packages for every host."""


class SiteFile(Section):
    path: AbsolutePath
    source: LocalPath
    mode: FileMode = "0644"
    owner: UnixName = "root"
    group: UnixName = "root"
    hosts: Many[Annotated[HostKind, AnyCase]] = ("controller", "login", "compute")
    """The kinds of host that get it. Default: all."""


class UserSection(Section):
    name: UnixName
    uid: UnixId | None = None
    """Default: the user's id on the controller, else one derived from the name."""
    gid: UnixId | None = None
    """The id of the user's own group. Default: the uid."""
    groups: Many[UnixName] = ()
    comment: Annotated[Text, matching(r"[^:]*", "text without a colon")] | None = None
    shell: AbsolutePath = "/bin/bash"
    ssh_keys: Many[Annotated[Text, AfterValidator(_public_key)]] = ()
    """Public keys, as lines of authorized_keys. They work on every host, besides those in the user's home."""


class GroupSection(Section):
    name: UnixName
    gid: UnixId | None = None
