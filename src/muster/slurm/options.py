"""Whether a release of Slurm takes an option and its value."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from typing import Literal, NamedTuple

from muster.slurm.catalog import Option, Scope, lookup, options_of
from muster.slurm.grammar import KEY, quote
from muster.slurm.values import expected_instead, lines_of, slurm_value
from muster.slurm.version import DEFAULT, NEWEST_KNOWN, OLDEST, RELEASES, SlurmVersion

__all__ = ["LIST_OPTIONS", "Finding", "Scope", "canonical", "check", "slurm_value"]

LIST_OPTIONS = frozenset(
    """
    AccountingStorageEnforce AccountingStorageParameters AccountingStorageTRES AccountingStoreFlags AuthAltParameters
    AuthAltTypes BcastParameters CliFilterPlugins CommunicationParameters DebugFlags DependencyParameters
    FederationParameters GresTypes JobAcctGatherParams JobSubmitPlugins LaunchParameters LicenseParameters
    MetricsParameters NodeFeaturesPlugins PreemptParameters PrEpPlugins PriorityFlags PrivateData PrologFlags
    ReconfigFlags SchedulerParameters ScronParameters SlurmctldParameters SlurmdParameters SuspendExcParts
    SuspendExcStates SwitchParameters TopologyParam X11Parameters
    """.split()  # noqa: SIM905
)
"""The slurm.conf options that are comma lists of independent flags, so that two values can be merged.

SelectTypeParameters, PreemptMode and TaskPlugin are lists too, but there one value is meant to replace another.
"""


@dataclass(frozen=True, slots=True)
class Finding:
    level: Literal["error", "warning"]
    message: str


class _ValueRule(NamedTuple):
    """A value, or one flag of a list, that only some releases take."""

    value: str
    event: Literal["since", "ignored", "removed"]
    release: SlurmVersion
    advice: str


def _long_gone(values: str, advice: str) -> tuple[_ValueRule, ...]:
    return tuple(_ValueRule(value, "removed", OLDEST, advice) for value in values.split())


_VALUE_RULES: dict[tuple[Scope, str], tuple[_ValueRule, ...]] = {
    ("slurm", "SelectType"): (
        _ValueRule("cons_res", "removed", SlurmVersion(23, 11), "use select/cons_tres"),
        *_long_gone("serial", "use select/cons_tres"),
    ),
    ("slurm", "AccountingStorageType"): _long_gone("filetxt mysql", "use accounting_storage/slurmdbd"),
    ("slurm", "JobCompType"): _long_gone("slurmdbd", "remove it"),
    ("slurm", "MpiDefault"): _long_gone("mvapich lam mpich1_p4 mpich1_shmem mpichgm mpichmx", "use pmi2 or pmix"),
    ("slurm", "PreemptMode"): _long_gone("checkpoint", "use REQUEUE"),
    ("partition", "PreemptMode"): _long_gone("checkpoint", "use REQUEUE"),
    ("slurm", "SchedulerType"): _long_gone("wiki wiki2 hold", "use sched/backfill"),
    ("slurm", "TaskPluginParam"): _long_gone("cpusets sched", "remove it"),
    ("slurm", "SelectTypeParameters"): (_ValueRule("other_cons_res", "removed", SlurmVersion(23, 11), "remove it"),),
    ("slurm", "TopologyPlugin"): (
        _ValueRule("block", "since", SlurmVersion(23, 11), "use topology/tree"),
        _ValueRule("flat", "since", SlurmVersion(25, 5), "leave TopologyPlugin out"),
        _ValueRule("3d_torus", "removed", SlurmVersion(25, 5), "use topology/tree or topology/block"),
    ),
    ("slurm", "AuthType"): (_ValueRule("slurm", "since", SlurmVersion(23, 11), "use auth/munge"),),
    ("slurmdbd", "AuthType"): (_ValueRule("slurm", "since", SlurmVersion(23, 11), "use auth/munge"),),
    ("slurm", "CredType"): (_ValueRule("slurm", "since", SlurmVersion(23, 11), "use cred/munge"),),
    ("slurm", "SlurmctldParameters"): (_ValueRule("cloud_reg_addrs", "ignored", SlurmVersion(23, 11), "remove it"),),
    ("slurm", "CommunicationParameters"): (_ValueRule("noaddrcache", "ignored", SlurmVersion(23, 11), "remove it"),),
    ("cgroup", "CgroupPlugin"): (_ValueRule("disabled", "since", SlurmVersion(24, 5), "use autodetect"),),
    ("gres", "AutoDetect"): (_ValueRule("nvidia", "since", SlurmVersion(24, 11), "use nvml or list the devices"),),
}
_SCOPE_NAMES: dict[Scope, str] = {
    "slurm": "slurm.conf",
    "partition": "partition",
    "node": "node",
    "cgroup": "cgroup.conf",
    "gres": "gres.conf",
    "slurmdbd": "slurmdbd.conf",
}


def canonical(scope: Scope, key: str) -> str | None:
    """The manual's spelling of an option that some release had, or None."""
    option = lookup(scope, key)
    return option.name if option else None


def check(scope: Scope, key: str, value: str, version: SlurmVersion | None) -> Finding | None:
    """What is wrong with a setting. With no version, only what every release refuses is an error."""
    if not KEY.fullmatch(key):
        hint, _ = _suggestion(scope, key)
        return Finding("error", f"{key[:80]!r} cannot be the name of a Slurm option{hint}")
    try:
        quote(value)
    except ValueError as error:
        return Finding("error", f"{error}; take it out of {key}")
    option = lookup(scope, key)
    if option is None:
        return _unknown(scope, key, version)
    if version is not None:
        return _check_known(scope, option, value, version)
    findings = {release: _check_known(scope, option, value, release) for release in RELEASES}
    if all(finding and finding.level == "error" for finding in findings.values()):
        return findings[DEFAULT]
    # What only old releases lack is not worth a warning.
    finding = findings[DEFAULT] or findings[NEWEST_KNOWN]
    return Finding("warning", finding.message) if finding else None


def _check_known(scope: Scope, option: Option, value: str, version: SlurmVersion) -> Finding | None:
    name = option.name
    advice = f"use {option.use}" if option.use else "remove it"
    if option.removed and version >= option.removed:
        return Finding("error", f"Slurm {option.removed} and later refuse {name}; {advice}")
    if option.since and version < option.since:
        return Finding("error", f"{name} needs Slurm {option.since} or later; {_before(scope, option, version)}")
    if name == "FastSchedule" and value != "1":
        return Finding("error", f"Slurm {option.ignored} and later refuse FastSchedule={value}; remove it")
    if option.repeats and version < option.repeats and len(lines_of(name, value)) > 1:
        return Finding("error", f"Slurm before {option.repeats} runs only one {name}; name one, which calls the others")
    if wanted := expected_instead(option, value):
        return Finding("error", f"{name} takes {wanted}, not {value!r}")
    if option.ignored and version >= option.ignored:
        return Finding("warning", f"Slurm {option.ignored} and later ignore {name}; {advice}")
    if option.outdated and version >= option.outdated:
        return Finding("warning", f"{name} is outdated in Slurm {option.outdated} and later; {advice}")
    return _check_flags(scope, name, value, version)


def _before(scope: Scope, option: Option, version: SlurmVersion) -> str:
    """The way out for a site whose Slurm is too old for an option."""
    for other in options_of(scope).values():
        if other.use == option.name and (other.since is None or other.since <= version):
            return f"before that, use {other.name}"
    return "remove it or upgrade Slurm"


def _check_flags(scope: Scope, name: str, value: str, version: SlurmVersion) -> Finding | None:
    flags = {flag.strip().rpartition("/")[2].lower(): flag.strip() for flag in value.split(",")}
    for rule in _VALUE_RULES.get((scope, name), ()):
        applies = version < rule.release if rule.event == "since" else version >= rule.release
        if rule.value not in flags or not applies:
            continue
        setting = f"{name}={flags[rule.value]}"
        if rule.event == "since":
            return Finding("error", f"{setting} needs Slurm {rule.release} or later; before that, {rule.advice}")
        if rule.event == "removed":
            return Finding("error", f"Slurm {rule.release} and later refuse {setting}; {rule.advice}")
        return Finding("warning", f"Slurm {rule.release} and later ignore {setting}; {rule.advice}")
    return None


def _unknown(scope: Scope, key: str, version: SlurmVersion | None) -> Finding:
    what = f"{_SCOPE_NAMES[scope]} option"
    newer = version is not None and version > NEWEST_KNOWN
    hint, misspelt = _suggestion(scope, key)
    home = next((name for other, name in _SCOPE_NAMES.items() if lookup(other, key)), None)
    if home and not newer:
        return Finding("error", f"{key} is a {home} option, not a {what}{hint if misspelt else '; move it there'}")
    if misspelt and not home:
        return Finding("error", f"{key} is not a {what}{hint}")
    if version is None or newer:
        return Finding("warning", f"{key} is not a {what} up to Slurm {NEWEST_KNOWN}, so it is not checked{hint}")
    return Finding("error", f"{key} is not a {what} in Slurm {version}{hint or '; remove it'}")


def _suggestion(scope: Scope, key: str) -> tuple[str, bool]:
    """A "did you mean" for the nearest option, and whether it is so near that the key must be a slip.

    Slurm's names share long stems, so mere likeness would condemn the options of releases still to come.
    """
    plain = re.sub(r"[-_. ]", "", key[:80].lower())
    options = options_of(scope)
    nearest = get_close_matches(plain, options, n=1, cutoff=0.7)
    if not nearest:
        return "", False
    length = len(plain) + len(nearest[0])
    differing = round(length * (1 - SequenceMatcher(None, nearest[0], plain).ratio()))
    return f"; did you mean {options[nearest[0]].name}?", differing <= max(2, length // 8)
