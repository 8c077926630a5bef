"""`users:` and `groups:`."""

import re
from typing import Annotated

from pydantic import AfterValidator

from muster.config.sections.hosts import UnixId
from muster.config.types import (
    AbsolutePath,
    Keys,
    Many,
    Mark,
    Section,
    Text,
    UnixName,
    matching,
)
from muster.site.model import Cluster

HOMES = "/home"


def _public_key(line: str) -> str:
    """The text is not repeated, as it may be a private key."""
    if not re.search(r"(^| )(ssh|ecdsa|sk)-[\w@.-]+ AAAA[A-Za-z0-9+/]{20,}={0,2}( |$)", line):
        raise ValueError("is not a public key; paste the line from a .pub file, such as ssh-ed25519 AAAA... ada@laptop")
    return line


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


class UserKeys(Keys):
    users: Annotated[tuple[UserSection, ...], Mark.INHERITED, Mark.IGNORED_IF_EXTERNAL] = ()
    """Local accounts, with the same ids on every host."""
    groups: Annotated[tuple[GroupSection, ...], Mark.INHERITED] = ()


def users_of(cluster: Cluster) -> tuple[UserSection, ...]:
    return UserKeys.of(cluster.config).users


def unix_groups_of(cluster: Cluster) -> tuple[GroupSection, ...]:
    return UserKeys.of(cluster.config).groups
