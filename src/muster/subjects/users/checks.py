"""Names and ids are unique."""

from collections.abc import Iterator

from muster.config.problems import Problem
from muster.site.checks.common import repeats
from muster.site.model import Cluster
from muster.subjects.users.config import unix_groups_of, users_of


def check(cluster: Cluster) -> Iterator[Problem]:
    users, groups = users_of(cluster), unix_groups_of(cluster)
    yield from repeats((user.name for user in users), ("users",), "name", "keep one")
    yield from repeats((user.uid for user in users), ("users",), "uid", "give each user their own")
    yield from repeats((group.name for group in groups), ("groups",), "name", "keep one")
    yield from repeats((group.gid for group in groups), ("groups",), "gid", "give each group its own")
