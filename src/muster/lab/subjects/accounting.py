"""MariaDB on the lab's controller stands in for a database outside the lab."""

from muster.config.sections.accounting import Database
from muster.lab.rehearsal import Rehearsal, with_config
from muster.site.model import Cluster


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    accounting = cluster.config.accounting
    if accounting is None or accounting.database.host in (None, "localhost", "127.0.0.1", *rehearsal.lab.hosts()):
        return cluster
    rehearsed = accounting.model_copy(update={"database": Database(name=accounting.database.name)})
    return with_config(cluster, accounting=rehearsed)
