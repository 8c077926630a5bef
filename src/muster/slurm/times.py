"""Lengths of time, as people write them and as Slurm does."""

import re

_UNLIMITED = frozenset({"unlimited", "infinite", "-1"})
_UNIT_SECONDS = (7 * 86400, 86400, 3600, 60, 1)
_UNIT_NAMES = ("w|weeks?", "d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
_WITH_UNITS = re.compile("".join(rf"(?:([0-9]{{1,15}}) ?(?:{names}) ?)?" for names in _UNIT_NAMES))
_SLURM_FORM = re.compile(r"(?:([0-9]{1,15})-)?([0-9]{1,15}(?::[0-9]{1,15}){0,2})")
_MAX_SECONDS = 2**31 - 60  # Slurm reads a time into a signed 32-bit count of seconds, then rounds it up.


def parse_duration(text: str) -> int | None:
    """Seconds, or None for no limit, from "96h", "1d 12h" or one of Slurm's forms, where a bare number is minutes."""
    plain = " ".join(text.lower().split())
    if plain in _UNLIMITED:
        return None
    if match := _SLURM_FORM.fullmatch(plain):
        seconds = _slurm_seconds(match[1], [int(field) for field in match[2].split(":")])
    elif plain and (match := _WITH_UNITS.fullmatch(plain)):
        seconds = sum(int(count) * unit for count, unit in zip(match.groups("0"), _UNIT_SECONDS, strict=True))
    else:
        raise ValueError(f"{text!r} is not a length of time; write one like 90m, 96h, 1d12h, 4-00:00:00 or UNLIMITED")
    if seconds > _MAX_SECONDS:
        raise ValueError(f"{text!r} is longer than Slurm can count (68 years); write UNLIMITED for no limit")
    return seconds


def is_slurm_time(text: str) -> bool:
    """Whether Slurm itself reads this as a time; it knows no units."""
    return text.lower() in _UNLIMITED or _SLURM_FORM.fullmatch(text) is not None


def _slurm_seconds(days: str | None, fields: list[int]) -> int:
    units = (3600, 60, 1) if days or len(fields) == 3 else (60, 1)
    return int(days or 0) * 86400 + sum(field * unit for field, unit in zip(fields, units, strict=False))


def format_duration(seconds: int) -> str:
    """As people write it, in the largest unit that loses nothing."""
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds % size == 0:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def format_slurm_time(seconds: int | None) -> str:
    """A time limit as scontrol prints it. Slurm keeps whole minutes, and rounds up."""
    if seconds is None:
        return "UNLIMITED"
    hours, minutes = divmod(-(-seconds // 60), 60)
    days, hours = divmod(hours, 24)
    clock = f"{hours:02}:{minutes:02}:00"
    return f"{days}-{clock}" if days else clock
