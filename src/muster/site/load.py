"""config.yml to Site. `load` is pure; `read_site` gives it the files."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from muster.config.document import MAX_BYTES, read_document
from muster.config.migration import migrate
from muster.config.parse import parse
from muster.config.problems import ConfigError, KeyPath, Problem
from muster.config.sections.cluster import SiteSection
from muster.config.types import PLACEHOLDER, LocalFile
from muster.site.checks import check_cluster
from muster.site.checks.names import check_site
from muster.site.model import Cluster, Site
from muster.site.resolve import resolve_cluster
from muster.slurm.version import SlurmVersion

Versions = SlurmVersion | Mapping[str, SlurmVersion] | None
"""The Slurm release to check options against: one for all, or one for each cluster's name."""
_NO_FILES = frozenset({"names", "nodes", "controller", "login", "switches"})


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
    problems = migrate(document)
    config, faults = parse(document)
    problems += faults
    clusters: list[tuple[KeyPath, Cluster]] = []
    for path in _placeholders(document.values(), ()) if PLACEHOLDER.encode() in data else ():
        problems.append(Problem(path, f"replace {PLACEHOLDER}... with the real value before you apply", "warning"))
    if config is not None:
        found: list[Problem] = []
        clusters = list(_resolve(config, _assets(config, read_file, found), versions, found))
        found += check_site(clusters)
        problems += _own_faults(found, faults)
    problems.sort(key=lambda problem: document.line(problem.path))
    messages = tuple(dict.fromkeys([*document.faults, *map(document.describe, problems)]))
    if document.faults or any(problem.level == "error" for problem in problems):
        raise ConfigError(messages)
    return Site(tuple(cluster for _, cluster in clusters), messages)


def _own_faults(found: list[Problem], faults: list[Problem]) -> Iterator[Problem]:
    """A key that was refused is missing from then on, which is no second fault."""
    refused = {fault.path for fault in faults}
    above = {path[:length] for path in refused for length in range(2, len(path))}
    lacks_nodes = any(path[-1:] in (("nodes",), ("names",)) for path in refused)
    for problem in found:
        path = problem.path
        below = any(path[:length] in refused for length in range(1, len(path) + 1))
        names_nodes = path[-1:] == ("addresses",) or ("topology" in path and path[-1] == "nodes")
        if not (below or path in above or (lacks_nodes and names_nodes)):
            yield problem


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
    for index, section in enumerate(config.clusters()):
        prefix: KeyPath = ("additional_clusters", index - 1) if index else ()
        found: list[Problem] = []
        cluster = replace(resolve_cluster(section, assets, found), main=main)
        main = main or cluster
        found += check_cluster(cluster, versions.get(cluster.name) if isinstance(versions, Mapping) else versions)
        problems += [
            replace(problem, path=prefix + problem.path, see_also=problem.see_also and prefix + problem.see_also)
            for problem in found
        ]
        yield prefix, cluster


def _local_files(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, LocalFile):
        yield path, value
    elif isinstance(value, BaseModel):
        for key in sorted(value.model_fields_set):
            member = getattr(value, key)
            if not (key in _NO_FILES and member and isinstance(member, tuple) and isinstance(member[0], str)):
                yield from _local_files(member, (*path, key))
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from _local_files(item, (*path, index))


def _assets(config: SiteSection, read_file: Callable[[str], bytes], problems: list[Problem]) -> dict[str, bytes]:
    assets = {}
    for path, name in _local_files(config, ()):
        try:
            assets[name] = read_file(name)
        except OSError as error:
            assets[name] = b""
            problems.append(Problem(path, f"cannot read {name}: {error.strerror}; paths start at this file's folder"))
        if len(assets[name]) > MAX_BYTES:
            problems.append(Problem(path, f"{name} is larger than {MAX_BYTES // 2**20} MiB; ship it as a package"))
    return assets
