"""Large files go to hosts by Ansible's own transfer, never inside a module's arguments."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from muster.plan.model import HostTask, OnHosts


class Upload(NamedTuple):
    path: str
    """Named after its content, so a host that has the path has the file."""
    source: str
    holder: str = ""
    """The host that has `source`. Default: the control node."""


def upload(files: Mapping[str, Iterable[Upload]]) -> OnHosts:
    """The stage that gives each host those of its files that it lacks."""
    wanted = {host: [item._asdict() for item in items] for host, items in files.items()}
    return OnHosts("uploads", {host: HostTask(arguments={"uploads": items}) for host, items in wanted.items() if items})
