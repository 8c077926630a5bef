"""Each file, on the kinds of host that it names."""

from muster.render.facts import Host
from muster.render.resources import File, RoleState
from muster.render.role import Role
from muster.subjects.files.config import files_of


def _state(host: Host) -> RoleState | None:
    files = tuple(
        File(file.path, host.cluster.assets[file.source], int(file.mode, 8), file.owner, file.group)
        for file in files_of(host.cluster)
        if host.kinds.intersection(file.hosts)
    )
    return RoleState(files=files) if files else None


ROLE = Role("files", _state)
