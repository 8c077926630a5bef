"""Whether a release of Slurm takes an option and its value."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher, get_close_matches
from typing import Literal, NamedTuple

from muster.slurm.catalog import Option, Scope, lookup, options_of
from muster.slurm.grammar import KEY, quote
from muster.slurm.times import format_slurm_time, is_slurm_time, parse_duration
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
    ("slurm", "TaskPluginParam"): (
        *_long_gone("cpusets", "remove it"),
        _ValueRule("sched", "removed", SlurmVersion(24, 11), "remove it"),
    ),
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
_BOOLEANS = frozenset({"yes", "up", "true", "1", "no", "down", "false", "0"})
_YAML_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_YES_NO_TEXTS = frozenset({"EnforcePartLimits", "Exclusive", "OverSubscribe"})
_FORMS = {
    "PriorityUsageResetPeriod": ("none|now|daily|(week|month|quarter|year)ly", "NONE, NOW or DAILY to YEARLY"),
    # These also reach systemd units and command lines.
    "SlurmUser": (r"\w[\w.@-]*", "a user's name"),
    "SlurmdUser": (r"\w[\w.@-]*", "a user's name"),
    "SlurmctldPort": (r"\d+(-\d+)?", "a port or a range of ports"),
}
_NO_LIMIT = frozenset({"unlimited", "infinite"})
# As C reads numbers: 0x starts hexadecimal and 0 octal. Slurm adds k for 1024, except to its 16-bit options.
_INTEGER = re.compile(r"\+?(?:0x([0-9a-f]{1,16})|(0[0-7]{0,22})|([1-9][0-9]{0,30}))(k?)")
_FLOAT = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[+-]?[0-9]+)?")


def canonical(scope: Scope, key: str) -> str | None:
    """The manual's spelling of an option that some release had, or None."""
    option = lookup(scope, key)
    return option.name if option else None


def slurm_value(scope: Scope, key: str, value: str) -> str:
    """YAML's true and false, as this option spells them. Any other value stays."""
    option, truth = lookup(scope, key), _YAML_BOOLEANS.get(value.lower())
    if option is None or truth is None:
        return value
    if option.kind == "flag":
        return str(int(truth))
    if option.name == "PreemptMode" and not truth and value.lower() != "off":
        return "OFF"
    if (option.kind == "bool" or option.name in _YES_NO_TEXTS) and value.lower() not in ("yes", "no"):
        word = "YES" if truth else "NO"
        return word.lower() if scope == "cgroup" else word
    return value


def check(scope: Scope, key: str, value: str, version: SlurmVersion | None) -> Finding | None:
    """What is wrong with a setting. With no version, only what every release refuses is an error."""
    if not KEY.fullmatch(key):
        return Finding("error", f"{key[:80]!r} cannot be the name of a Slurm option{_suggestion(scope, key)[0]}")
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
    if wanted := _wanted(option.kind, value.lower()):
        return Finding("error", f"{name} takes {wanted}, not {value!r}")
    if name in _FORMS and not re.fullmatch(_FORMS[name][0], value, re.ASCII | re.IGNORECASE):
        return Finding("error", f"{name} takes {_FORMS[name][1]}, not {value!r}")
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
        if rule.value not in flags or (version >= rule.release) == (rule.event == "since"):
            continue
        setting = f"{name}={flags[rule.value]}"
        if rule.event == "since":
            return Finding("error", f"{setting} needs Slurm {rule.release} or later; before that, {rule.advice}")
        if rule.event == "removed":
            return Finding("error", f"Slurm {rule.release} and later refuse {setting}; {rule.advice}")
        return Finding("warning", f"Slurm {rule.release} and later ignore {setting}; {rule.advice}")
    return None


def _wanted(kind: str, value: str) -> str:
    """What Slurm's parser wants in place of this lower-case value; empty when the value will do."""
    if kind == "bool":
        return "" if value in _BOOLEANS else "yes or no"
    if kind == "time":
        return "" if is_slurm_time(value) else f"minutes or a time like {_as_slurm_time(value)}"
    if kind in ("text", "line") or value in _NO_LIMIT:
        return ""
    if kind == "float":
        return "" if _FLOAT.fullmatch(value) else "a number"
    return _wanted_integer(kind, value)


def _wanted_integer(kind: str, value: str) -> str:
    bits = 16 if kind == "flag" else int(kind.removeprefix("u"))
    match = _INTEGER.fullmatch(value)
    if not match or (match[4] and bits == 16):
        if kind == "flag":
            return "a number (1 for yes, 0 for no)"
        return "a whole number, with no unit, sign or leading zero"
    hexadecimal, octal, decimal, kilo = match.groups()
    number = int(hexadecimal, 16) if hexadecimal else int(octal, 8) if octal else int(decimal)
    return "" if number * (1024 if kilo else 1) < 2**bits else f"a number up to {2**bits - 1}"


def _as_slurm_time(value: str) -> str:
    try:
        return format_slurm_time(parse_duration(value))
    except ValueError:
        return "1-12:00:00"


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
