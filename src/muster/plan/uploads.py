"""Large files go to hosts by Ansible's own transfer, never inside a module's arguments."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from muster.plan.local import LocalContext
from muster.plan.model import HostTask, LocalStage, OnHosts, Stage


class Upload(NamedTuple):
    path: str
    """Named after its content, so a host that has the path has the file."""
    source: str
    """On the control node."""
    holder: str = ""
    """A host that has `path`. Then `source` is only where the file stops on its way."""


def upload(files: Mapping[str, Sequence[Upload]]) -> Iterator[Stage]:
    """The stages that give each host those of its files that it lacks."""
    tasks = {
        host: HostTask(variables={"uploads": list(map(_to_dict, items))}) for host, items in files.items() if items
    }
    relayed = sorted({item.source for items in files.values() for item in items if item.holder})
    # Before as well, since a run that was killed may have left half a file.
    discarding = [LocalStage.of(discard, paths=relayed)] if relayed else []
    yield from discarding
    yield OnHosts("uploads", tasks)
    yield from discarding


def _to_dict(item: Upload) -> dict[str, str]:
    return {key: value for key, value in item._asdict().items() if value}


def discard(context: LocalContext, paths: list[str]) -> None:
    for path in paths:
        Path(path).unlink(missing_ok=True)
