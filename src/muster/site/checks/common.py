"""What several subjects' checks share."""

import codecs
from collections.abc import Hashable, Iterable, Iterator

from muster.config.problems import KeyPath, Problem
from muster.site.model import Cluster, Queue


def with_paths(cluster: Cluster, queues: Iterable[Queue]) -> Iterator[tuple[KeyPath, Queue]]:
    """Counted as in the file: `cluster.queues` lacks a cloud queue that is too faulty to resolve."""
    indexes = {id(section): index for index, section in enumerate(cluster.config.queues)}
    return ((("queues", indexes[id(queue.config)]), queue) for queue in queues)


def repeated(values: Iterable[Hashable]) -> Iterator[tuple[Hashable, int, int]]:
    """Each value that was there before, with its index and the earlier one. None never repeats."""
    first: dict[Hashable, int] = {}
    for index, value in enumerate(values):
        if value is not None and first.setdefault(value, index) != index:
            yield value, index, first[value]


def repeats(values: Iterable[Hashable], section: KeyPath, key: str, remedy: str) -> Iterator[Problem]:
    """A problem for each entry of a list whose `key` an earlier entry has too."""
    for value, index, first in repeated(values):
        yield Problem((*section, index, key), f"{value} is used twice; {remedy}", see_also=(*section, first, key))


def check_scripts(cluster: Cluster, names: Iterable[str], path: KeyPath) -> Iterator[Problem]:
    """Whether the kernel could run each of them."""
    for index, name in enumerate(names):
        if name not in cluster.assets:
            continue
        first_line = cluster.assets[name].partition(b"\n")[0]
        if first_line.startswith(codecs.BOM_UTF8):
            yield Problem((*path, index), f"{name} begins with a byte-order mark; save it without one")
        elif not first_line.startswith(b"#!"):
            yield Problem((*path, index), f"{name} does not begin with #!; it must begin with a line such as #!/bin/sh")
        elif first_line.endswith(b"\r"):
            yield Problem((*path, index), f"{name} has Windows line endings; save it with Unix ones")
