"""MariaDB on the lab's controller stands in for a database outside the lab."""

from muster.lab.rehearsal import Rehearsal
from muster.site.model import Cluster, with_config
from muster.subjects.accounting.config import Database, accounting_of


def rehearse(rehearsal: Rehearsal, cluster: Cluster) -> Cluster:
    accounting = accounting_of(cluster)
    if accounting is None or accounting.database.host in (None, "localhost", "127.0.0.1", *rehearsal.lab.hosts()):
        return cluster
    rehearsed = accounting.model_copy(update={"database": Database(name=accounting.database.name)})
    return with_config(cluster, accounting=rehearsed)
