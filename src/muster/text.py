"""Phrases that messages in every layer share."""

from collections.abc import Sequence


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def job_list(ids: Sequence[str], most: int) -> str:
    return f"job{'s' if len(ids) > 1 else ''} {some(ids, most)}"
