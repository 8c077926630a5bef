"""config.yml to Site. `load` is pure; `read_site` gives it the files.

This is the engine's one use of the registry. From here on, each Cluster carries it.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from muster.config.document import MAX_BYTES, read_document, usual_key
from muster.config.parse import parse
from muster.config.problems import ConfigError, KeyPath, Problem
from muster.config.sections.cluster import SiteSection
from muster.config.types import PLACEHOLDER, Mark, marked
from muster.registry import REGISTRY
from muster.site.assets import read_assets
from muster.site.checks import check_cluster
from muster.site.checks.clusters import check_site
from muster.site.model import Cluster, Site
from muster.site.resolve import resolve_cluster
from muster.slurm.version import SlurmVersion

Versions = SlurmVersion | Mapping[str, SlurmVersion] | None
"""The Slurm release to check options against: one for all, or one for each cluster's name."""


def read_site(path: Path, versions: Versions = None) -> Site:
    return load(read_input(path), str(path), lambda name: _read(path.parent / os.path.expanduser(name)), versions)


def read_input(path: Path) -> bytes:
    """A file that the user named, up to one byte past the limit."""
    try:
        return _read(path)
    except OSError as error:
        raise ConfigError([f"{path}: cannot be read: {error.strerror}"]) from None


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(MAX_BYTES + 1)


def _no_file(name: str) -> bytes:
    raise FileNotFoundError(2, "No such file or directory")


def load(
    data: bytes, name: str = "config.yml", read_file: Callable[[str], bytes] = _no_file, versions: Versions = None
) -> Site:
    """Raises ConfigError with everything that is wrong."""
    document = read_document(data, name)
    config, faults = parse(document, REGISTRY.schema)
    problems = list(faults)
    clusters: list[tuple[KeyPath, Cluster]] = []
    if PLACEHOLDER.encode() in data:
        for path in _placeholders(document.values(), ()):
            problems.append(Problem(path, f"replace {PLACEHOLDER}... with the real value before you apply", "warning"))
    if config is not None:
        found: list[Problem] = []
        assets = read_assets(config, read_file, found)
        clusters = list(_resolve(config, assets, versions, found))
        found += check_site(clusters)
        problems += _without_consequences(found, faults)
    problems.sort(key=lambda problem: document.line(problem.path))
    messages = tuple(dict.fromkeys([*document.faults, *map(document.describe, problems)]))
    if document.faults or any(problem.level == "error" for problem in problems):
        raise ConfigError(messages)
    return Site(tuple(cluster for _, cluster in clusters), messages)


def _without_consequences(found: list[Problem], faults: list[Problem]) -> Iterator[Problem]:
    """A key that the schema refused is missing from then on. What follows from that is no second error."""
    refused = {_usual_path(fault.path) for fault in faults}
    # A top-level section is too wide to be excused by one key in it.
    around_refused = {path[:length] for path in refused for length in range(2, len(path))}
    lost_nodes = any(path[-1:] in (("nodes",), ("names",)) for path in refused)
    for problem in found:
        path = _usual_path(problem.path)
        within_refused = any(path[:length] in refused for length in range(1, len(path) + 1))
        refers_to_nodes = path[-1:] == ("addresses",) or ("topology" in path and path[-1] == "nodes")
        if not (within_refused or path in around_refused or (lost_nodes and refers_to_nodes)):
            yield problem


def _usual_path(path: KeyPath) -> KeyPath:
    return tuple(usual_key(part) if isinstance(part, str) else part for part in path)


def _placeholders(value: Any, path: KeyPath) -> Iterator[KeyPath]:
    if isinstance(value, dict | list):
        members: Any = value.items() if isinstance(value, dict) else enumerate(value)
        for key, member in members:
            yield from _placeholders(member, (*path, key))
    elif PLACEHOLDER in (value or ""):
        yield path


def _resolve(
    config: SiteSection, assets: Mapping[str, bytes], versions: Versions, problems: list[Problem]
) -> Iterator[tuple[KeyPath, Cluster]]:
    main = None
    as_written = (config, *config.additional_clusters)
    for index, section in enumerate(config.clusters()):
        prefix: KeyPath = ("additional_clusters", index - 1) if index else ()
        found: list[Problem] = []
        cluster = replace(resolve_cluster(section, assets, REGISTRY, found), main=main)
        main = main or cluster
        found += check_cluster(cluster, versions.get(cluster.name) if isinstance(versions, Mapping) else versions)
        inherited = set(marked(REGISTRY.schema, Mark.INHERITED)) - as_written[index].model_fields_set
        problems += [_placed(problem, prefix, inherited) for problem in found]
        yield prefix, cluster


def _placed(problem: Problem, prefix: KeyPath, inherited: set[str]) -> Problem:
    """Turns paths inside a cluster into paths in the file, where an inherited section stands at the top level."""

    def in_file(path: KeyPath) -> KeyPath:
        return path if path and path[0] in inherited else prefix + path

    return replace(problem, path=in_file(problem.path), see_also=problem.see_also and in_file(problem.see_also))
