"""The table of Slurm's options in catalog.txt, read on first use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

from muster.slurm.version import SlurmVersion

Scope = Literal["slurm", "node", "partition", "cgroup", "gres", "slurmdbd"]


@dataclass(frozen=True, slots=True)
class Option:
    """One line of catalog.txt, whose header explains the fields."""

    name: str
    kind: str
    cost: str
    since: SlurmVersion | None = None
    outdated: SlurmVersion | None = None
    ignored: SlurmVersion | None = None
    removed: SlurmVersion | None = None
    use: str = ""
    alias: str = ""
    default: str = ""
    under_jobs: str = "idle"
    floor: str = ""
    off: str = ""
    repeats: SlurmVersion | None = None


def lookup(scope: Scope, key: str) -> Option | None:
    return options_of(scope).get(key.lower())


def options_of(scope: Scope) -> Mapping[str, Option]:
    """The options of a scope, by every name that they have, in lower case."""
    return _catalog()[scope]


@cache
def _catalog() -> dict[str, dict[str, Option]]:
    catalog: dict[str, dict[str, Option]] = {}
    section: dict[str, Option] = {}
    for line in Path(__file__).with_suffix(".txt").read_text(encoding="utf-8").splitlines():
        if line.startswith("["):
            section = catalog[line.strip("[]")] = {}
        elif line and not line.startswith("#"):
            option = _option(*line.split())
            section.update({name.lower(): option for name in (option.name, option.alias) if name})
    return catalog


def _option(name: str, kind: str, cost: str, under_jobs: str, *remarks: str) -> Option:
    fields = dict(remark.split("=", 1) for remark in remarks)
    since, outdated, ignored, removed, repeats = (
        SlurmVersion.parse(fields.pop(event)) if event in fields else None
        for event in ("since", "outdated", "ignored", "removed", "repeats")
    )
    return Option(name, kind, cost, since, outdated, ignored, removed, under_jobs=under_jobs, repeats=repeats, **fields)
