from muster.render.facts import Facts
from muster.render.role import Role
from muster.site.model import Cluster


def offline_files(cluster: Cluster, facts: Facts) -> dict[str, str]:
    return {}


ROLE = Role("cloud", lambda host: None)
