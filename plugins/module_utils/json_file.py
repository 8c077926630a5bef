"""Read one of Muster's own JSON files, and refuse a damaged one."""

from __future__ import annotations

import json
from typing import Any

from . import files
from .process import HostError

FORMAT = 1


def problem(data: bytes, shape: Any) -> str:
    """What is wrong with the text, if anything.

    A shape is a type, a tuple of alternatives, a list with the shape of its items, or a dict with the shape of each
    key. "KEY?" may be missing, "*" stands for every key, and keys that the shape does not name pass.
    """
    if not data.strip():
        return "it is empty"
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        return "it is cut short, or not JSON"
    return _mismatch(value, shape, "")


def read(path: str, shape: Any, remedy: str) -> bytes | None:
    """None if there is no such file. run/planning.py knows a damaged file by the words of this message."""
    data = files.read(path)
    if data is None:
        return None
    if not problem(data, {"format": int}) and json.loads(data)["format"] > FORMAT:
        raise HostError(f"a newer Muster wrote {path}; upgrade Muster")
    if found := problem(data, shape):
        raise HostError(f"{path} is damaged: {found}. {remedy}")
    return data


def _mismatch(value: Any, shape: Any, where: str) -> str:
    wrong = f"{where or 'its content'} has the wrong type"
    if isinstance(shape, tuple):
        found = [_mismatch(value, one, where) for one in shape]
        return found[0] if all(found) else ""
    if not isinstance(shape, (list, dict)):
        return "" if (value is None if shape is None else isinstance(value, shape)) else wrong
    if not isinstance(value, type(shape)):
        return wrong
    if isinstance(shape, list):
        return next(filter(None, (_mismatch(item, shape[0], f"an item of {where}") for item in value)), "")
    for pattern, inner in shape.items():
        for key in value if pattern == "*" else [pattern.rstrip("?")]:
            place = f"{where}.{key}" if where else key
            if key not in value and not pattern.endswith("?"):
                return f"{place} is missing"
            if key in value and (mismatch := _mismatch(value[key], inner, place)):
                return mismatch
    return ""
