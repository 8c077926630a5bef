"""What the file cannot ask of an existing scheduler."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.config.types import Mark, marked
from muster.site.model import Cluster

_NOT_FOR_EXISTING_QUEUES = ("max_time", "default_time", "slurm", "warm_nodes", "start_time", "startup")
_NO_EFFECT = "has no effect with scheduler: existing, where Muster changes only node arrays"


def check(cluster: Cluster) -> Iterator[Problem]:
    if all(queue.backend != "cyclecloud" for queue in cluster.config.queues):
        remedy = "add one, or give this cluster a cyclecloud: section with scheduler: muster"
        yield Problem(("queues",), f"with scheduler: existing, a cluster needs a CycleCloud queue; {remedy}")
    schema = cluster.registry.schema
    inherited = marked(schema, Mark.INHERITED) if cluster.main else ()
    for key in marked(schema, Mark.IGNORED_IF_EXTERNAL):
        if key in cluster.config.model_fields_set and key not in inherited:
            yield Problem((key,), _NO_EFFECT, "warning")
    for key in marked(schema, Mark.REFUSED_IF_EXTERNAL):
        if getattr(cluster.config, key):
            yield Problem((key,), "needs Muster's own Slurm; with scheduler: existing, Muster installs nothing")
    for index, queue in enumerate(cluster.config.queues):
        if queue.backend not in ("static", "cyclecloud"):
            yield Problem(("queues", index, "backend"), "needs Muster's own controller; set scheduler: muster")
        elif queue.backend == "static":
            yield Problem(("queues", index, "nodes"), _NO_EFFECT, "warning")
        else:
            unused = queue.model_fields_set.intersection(_NOT_FOR_EXISTING_QUEUES)
            yield from (Problem(("queues", index, key), _NO_EFFECT, "warning") for key in sorted(unused))
