"""Slurm's hostlists: `n[01-04,7],login`.

ClusterShell is not used, because its node sets are another language. They are sorted, where Slurm pairs names with
addresses by position, and they allow steps and set operators that Slurm refuses. They also fold n1-ib,n2-ib into
n[1-2]-ib, which Slurm 22.05 cannot read.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import prod
from typing import NamedTuple

MAX_HOSTS = 200_000
MAX_MENTIONS = 10_000_000
"""How many names all the ranges of a site's files may come to."""
MAX_RANGE = 65_536
"""Slurm's limit on the hosts of one range. `expand` takes longer ones, and `fold` splits them."""

_MAX_DIGITS = 18  # Slurm counts in 64 bits.
_MAX_NAME = 255
_DIGITS = "0123456789"
_NUMBERS = re.compile(r"([0-9]+)")
_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_ITEM = re.compile(r"(?:[^\s,\[\]]+|\[[^\[\]]*\]|[\[\]])+")
_RANGE = re.compile(r"([0-9]+)(?:-([0-9]+))?")


class _Range(NamedTuple):
    low: int
    high: int
    width: int


class _Pattern(NamedTuple):
    """One item of a hostlist: its brackets, and the text before, between and after them."""

    texts: list[str]
    brackets: list[list[_Range]]

    def size(self) -> int:
        return prod(sum(high - low + 1 for low, high, _ in ranges) for ranges in self.brackets)

    def names(self) -> list[str]:
        names = self.texts[:1]
        for place, (ranges, text) in enumerate(zip(self.brackets, self.texts[1:], strict=True), start=1):
            tails = [str(number).zfill(width) + text for low, high, width in ranges for number in range(low, high + 1)]
            # Slurm varies the last bracket fastest, then the first, the second and so on.
            if place == len(self.brackets):
                names = [name + tail for name in names for tail in tails]
            else:
                names = [name + tail for tail in tails for name in names]
        return names


def _items(text: str) -> "list[str | _Pattern]":
    return [_parse(item) if "[" in item or "]" in item else item for item in _ITEM.findall(text)]


def _count(items: "list[str | _Pattern]") -> int:
    return sum(1 if isinstance(item, str) else item.size() for item in items)


def count(text: str) -> int:
    """How many names `expand` would give, without making them."""
    return _count(_items(text))


def expand(text: str, limit: int = MAX_HOSTS) -> list[str]:
    """The names of a hostlist, in order and with any repeats. Commas and blanks both separate names, as in Slurm."""
    items = _items(text)
    if _count(items) > limit:
        raise ValueError(f"{_shown(text)} names more than {limit:,} hosts")
    names: list[str] = []
    for item in items:
        if isinstance(item, str):
            names.append(item)
        else:
            names += item.names()
    return names


def _parse(item: str) -> _Pattern:
    parts = _BRACKETS.split(item)
    texts = parts[::2]
    if any("[" in text or "]" in text for text in texts):
        raise ValueError(f"the brackets in {_shown(item)} do not pair up; write a range like n[1-4]")
    if sum(map(len, texts)) + len(texts) - 1 > _MAX_NAME:
        raise ValueError(f"{_shown(item)} gives names of more than {_MAX_NAME} characters")
    return _Pattern(texts, [[_parse_range(part.strip(), item) for part in body.split(",")] for body in parts[1::2]])


def _parse_range(text: str, item: str) -> _Range:
    match = _RANGE.fullmatch(text)
    if not match:
        raise ValueError(f"{_shown(text)} in {_shown(item)} is not a number or a range like 1-4")
    first, last = match[1], match[2] or match[1]
    if max(len(first), len(last)) > _MAX_DIGITS:
        raise ValueError(f"{_shown(item)} has a number of more than {_MAX_DIGITS} digits")
    low, high = int(first), int(last)
    if low > high:
        raise ValueError(f"the range {text} in {_shown(item)} runs backwards; write {last}-{first}")
    return _Range(low, high, len(first))


def _shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:57] + "...")


def fold(names: Iterable[str]) -> str:
    """A short hostlist for a set of names, the same whatever their order. Every Slurm from 22.05 reads it."""
    numbers: defaultdict[str, list[str]] = defaultdict(list)
    items: list[tuple[str, str]] = []  # The first name, to sort by, and the text.
    for name in dict.fromkeys(names):  # Not a set: names mostly come in order, which makes sorting them linear.
        prefix = name.rstrip(_DIGITS)
        digits = name[len(prefix) :]
        if 0 < len(digits) <= _MAX_DIGITS and len(name) <= _MAX_NAME:
            numbers[prefix].append(digits)
        else:
            items.append((name, name))
    for prefix, group in numbers.items():
        if len(group) == 1:
            name = prefix + group[0]
            items.append((name, name))
            continue
        ranges = [text for _, _, _, text in sorted(_ranges(group))]
        first = prefix + ranges[0].partition("-")[0]
        for start in range(0, len(ranges), MAX_RANGE):
            items.append((first, f"{prefix}[{','.join(ranges[start : start + MAX_RANGE])}]"))
    items.sort(key=lambda item: natural_key(item[0]))
    return ",".join(text for _, text in items)


def _ranges(numbers: list[str]) -> Iterator[tuple[int, int, int, str]]:
    """Cover distinct numbers with ranges: the ends and the width of each, to sort by, and its text.

    9 and 09 both run on into 10, but 9 does not run on into 010.
    """
    ordered = sorted(sorted(numbers), key=len)
    first = last = ordered[0]
    low = high = int(first)
    for digits in ordered[1:]:
        number = int(digits)
        if number == high + 1 and (digits[0] != "0" or len(digits) == len(first)) and number - low < MAX_RANGE:
            high, last = number, digits
        else:
            yield low, high, len(first), first if low == high else f"{first}-{last}"
            low, high, first, last = number, number, digits, digits
    yield low, high, len(first), first if low == high else f"{first}-{last}"


def natural_key(name: str) -> str:
    """A sort key that puts n2 before n10, and that differs for different names.

    It is a string, each number led by its length, because strings compare several times faster than tuples.
    """
    parts = _NUMBERS.split(name)
    for index in range(1, len(parts), 2):
        digits = parts[index].lstrip("0")
        parts[index] = f"\1{chr(min(len(digits), 0xFFFF))}{digits}"
    return f"{''.join(parts)}\0{name}"
