"""Phrases and names that every layer shares."""

import hashlib
import re
from collections.abc import Sequence

_LONGEST_NAME = 44


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def job_list(ids: Sequence[str], most: int) -> str:
    return f"job{'s' if len(ids) > 1 else ''} {some(ids, most)}"


def resource_name(*parts: str) -> str:
    """A name that any cloud and any file system takes: short, in lower case, and with hyphens alone."""
    whole = "-".join(parts)
    tidy = re.sub(r"[^a-z0-9]+", "-", whole.lower()).strip("-")
    if len(tidy) <= _LONGEST_NAME:
        return tidy
    return f"{tidy[: _LONGEST_NAME - 9]}-{hashlib.sha256(whole.encode()).hexdigest()[:8]}"


def name_of(resource_id: str) -> str:
    return resource_id.rpartition("/")[2]
