"""`health:` names what exists, and nothing replaces its program."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.checks.common import check_scripts
from muster.site.model import Cluster
from muster.site.slurm_options import passed_through
from muster.slurm.hostlist import fold
from muster.subjects.health.config import health_of


def check(cluster: Cluster) -> Iterator[Problem]:
    if not (health := health_of(cluster)):
        return
    for key, _ in passed_through(cluster, "HealthCheckProgram"):
        yield Problem(("slurm", key), "would replace the check that health: asks for; name it under health.scripts")
    if unknown := [name for name in health.infiniband_nodes if name not in cluster.nodes]:
        yield Problem(("health", "infiniband_nodes"), f"{fold(unknown)} is no node of this cluster; remove it here")
    yield from check_scripts(cluster, health.scripts, ("health", "scripts"))
