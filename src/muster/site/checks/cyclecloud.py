from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.model import Cluster


def check(cluster: Cluster) -> Iterator[Problem]:
    yield from ()
