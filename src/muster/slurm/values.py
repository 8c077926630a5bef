"""The values that Slurm's parser takes for each kind of option."""

import re

from muster.slurm.catalog import Option, Scope, lookup
from muster.slurm.times import format_slurm_time, is_slurm_time, parse_duration

SLURM_YES = frozenset({"yes", "up", "true", "1"})
_BOOLEANS = SLURM_YES | {"no", "down", "false", "0"}
YAML_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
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


def slurm_value(scope: Scope, key: str, value: str) -> str:
    """YAML's true and false, as this option spells them. Any other value stays."""
    option, truth = lookup(scope, key), YAML_BOOLEANS.get(value.lower())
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


def lines_of(key: str, value: str) -> list[str]:
    """The value of each line of a slurm.conf option. One that repeats is kept as its absolute paths, with commas."""
    option = lookup("slurm", key)
    return re.split(",(?=/)", value) if option and option.repeats else [value]


def expected_instead(option: Option, value: str) -> str:
    """What Slurm wants in place of this value; empty when the value will do."""
    if option.name in _FORMS:
        pattern, expected = _FORMS[option.name]
        return "" if re.fullmatch(pattern, value, re.ASCII | re.IGNORECASE) else expected
    return _expected_of_kind(option.kind, value.lower())


def _expected_of_kind(kind: str, value: str) -> str:
    if kind == "bool":
        return "" if value in _BOOLEANS else "yes or no"
    if kind == "time":
        return "" if is_slurm_time(value) else f"minutes or a time like {_as_slurm_time(value)}"
    if kind in ("text", "line") or value in _NO_LIMIT:
        return ""
    if kind == "float":
        return "" if _FLOAT.fullmatch(value) else "a number"
    return _expected_integer(kind, value)


def _expected_integer(kind: str, value: str) -> str:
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
