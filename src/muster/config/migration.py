"""Keep files that were written for an earlier Muster working."""

from collections.abc import Iterator, Mapping

from muster.config.document import Document, Node, plain_key
from muster.config.problems import KeyPath, Problem

RENAMED: Mapping[str, str] = {}
"""Each former key of a cluster, by a path such as `queues.time_limit`, with its name today. So far there is none."""


def migrate(document: Document, renamed: Mapping[str, str] = RENAMED) -> list[Problem]:
    """Gives the document today's keys, on their own lines, with a warning for each place that has a former one."""
    problems = []
    for former, name in renamed.items():
        *parents, old = former.split(".")
        for above in (parents, ["additional_clusters", *parents]):
            for path, section in _sections(document.root, (), above):
                keys = {plain_key(key): key for key in section}
                if old in keys and name in keys:
                    problems.append(Problem((*path, name), f"is also set under its former name {old}; remove that"))
                    del section[keys[old]]
                elif old in keys:
                    problems.append(Problem((*path, name), f"{old} is now called {name}; rename it", "warning"))
                    section[name] = section.pop(keys[old])
    return problems


def _sections(node: Node, path: KeyPath, parents: list[str]) -> Iterator[tuple[KeyPath, dict[str, Node]]]:
    if isinstance(node.value, list):
        for index, item in enumerate(node.value):
            yield from _sections(item, (*path, index), parents)
    elif isinstance(node.value, dict) and not parents:
        yield path, node.value
    elif parents and (child := node.child(parents[0])):
        yield from _sections(child, (*path, parents[0]), parents[1:])
