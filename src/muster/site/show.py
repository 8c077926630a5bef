"""A site as plain data, with its defaults filled in and its secrets masked."""

import re
from collections.abc import Sequence
from typing import Any

from muster.config.secrets import MASK
from muster.site.model import Cluster, Site
from muster.slurm.hostlist import fold

_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/\s]*@")


def resolved(site: Site, names: Sequence[str]) -> dict[str, Any]:
    first, *others = map(_cluster, site.select(names))
    return first | ({"additional_clusters": others} if others else {})


def _cluster(cluster: Cluster) -> dict[str, Any]:
    # By alias, so that scripts find a key under the name with which it was released.
    shown = cluster.config.model_dump(
        mode="json", by_alias=True, exclude_none=True, exclude={"additional_clusters"}, warnings=False
    )
    for entry, queue in zip(shown["queues"], cluster.queues, strict=True):
        entry["nodes"] = fold(queue.nodes)
    return dict(_tidy(shown))


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: item for key, raw in value.items() if (item := _tidy(raw)) not in ("", [], {})}
    if isinstance(value, list):
        return list(map(_tidy, value))
    return _URL_PASSWORD.sub(rf"\g<1>{MASK}@", value) if isinstance(value, str) else value
