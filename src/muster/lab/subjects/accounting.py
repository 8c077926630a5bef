"""MariaDB on the lab's controller stands in for a database outside the lab."""

from collections.abc import Mapping
from dataclasses import replace

from muster.config.sections.accounting import Database
from muster.lab.lab import Lab
from muster.lab.machine import Progress
from muster.site.model import Cluster


def rehearse(lab: Lab, cluster: Cluster, settings: Mapping[str, str], progress: Progress) -> Cluster:
    accounting = cluster.config.accounting
    if accounting is None or accounting.database.host in (None, "localhost", "127.0.0.1", *lab.hosts()):
        return cluster
    rehearsed = accounting.model_copy(update={"database": Database(name=accounting.database.name)})
    return replace(cluster, config=cluster.config.model_copy(update={"accounting": rehearsed}))
