"""`storage:`."""

from typing import Annotated

from muster.config.types import AbsolutePath, Section, matching


class Storage(Section):
    """An NFS share."""

    path: AbsolutePath
    """Where hosts mount it."""
    server: Annotated[str, matching(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}", "a host name or an address")]
    export: AbsolutePath | None = None
    """Its path on the server. Default: `path`."""
    options: Annotated[str, matching(r"[\w=.:,-]+", "mount options, with commas between them")] | None = None
