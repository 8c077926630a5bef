"""Work on the control node. Each imports the HTTP client only when it is called, so planners can name it."""

from collections.abc import Mapping, Sequence
from typing import Any

from muster.clouds.cyclecloud.config import cyclecloud_of
from muster.clouds.cyclecloud.status import Status, Unknown
from muster.plan.local import LocalContext
from muster.plan.model import ReplacedStep


def observe(context: LocalContext) -> Status | Unknown | None:
    if not cyclecloud_of(context.cluster):
        return None
    from muster.clouds.cyclecloud.api import actions

    return actions.observe(context)


def import_arrays(
    context: LocalContext, arrays: Sequence[Mapping[str, Any]], live: Sequence[str], activate: Sequence[str]
) -> None:
    from muster.clouds.cyclecloud.api import actions

    actions.import_arrays(context, arrays, live, activate)


def remove_arrays(context: LocalContext, names: Sequence[str]) -> list[str | ReplacedStep]:
    from muster.clouds.cyclecloud.api import actions

    return actions.remove_arrays(context, names)


def remove_cluster(context: LocalContext) -> None:
    from muster.clouds.cyclecloud.api import actions

    actions.remove_cluster(context)
