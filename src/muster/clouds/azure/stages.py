"""Work on the control node. Each imports Azure's SDK only when it is called, so planners can name it."""

from collections.abc import Mapping, Sequence

from muster.clouds.azure.config import azure_of, bootstrap_hosts
from muster.clouds.azure.names import Json
from muster.clouds.azure.survey import Survey
from muster.plan.local import LocalContext
from muster.plan.planner import Machines


def observe(context: LocalContext) -> Survey | None:
    if not azure_of(context.cluster):
        return None
    from muster.clouds.azure.api import observe

    return observe.observe(context)


def machines(context: LocalContext, make: bool) -> Machines | None:
    if not bootstrap_hosts(context.cluster):
        return None
    from muster.clouds.azure.api import bootstrap

    return bootstrap.machines(context, make)


def shape(context: LocalContext, sets: Sequence[Json]) -> None:
    from muster.clouds.azure.api import reconcile

    reconcile.shape(context, sets)


def remove_sets(context: LocalContext, with_vms: Mapping[str, bool]) -> None:
    from muster.clouds.azure.api import reconcile

    reconcile.remove_sets(context, with_vms)


def remove(context: LocalContext, waves: Sequence[Sequence[str]]) -> None:
    from muster.clouds.azure.api import reconcile

    reconcile.remove(context, waves)
