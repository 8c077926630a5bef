"""Refuses the keys that Azure's REST specification lacks. The SDK sends them without a word."""

import re
from functools import cache
from typing import Any

from muster.clouds.azure.standin.refusal import Refusal


@cache
def _members(schema: str) -> dict[str, str]:
    """Each key, with its own schema if it has one."""
    from azure.mgmt.compute import types

    def inner(annotation: object) -> str:
        names = re.findall(r"['\"](\w+)['\"]", str(annotation))
        return next((name for name in names if hasattr(types, name) and "dict[" not in str(annotation)), "")

    return {key: inner(annotation) for key, annotation in getattr(types, schema).__annotations__.items()}


def check(value: Any, schema: str) -> None:
    if isinstance(value, list):
        for item in value:
            check(item, schema)
    elif schema and isinstance(value, dict):
        for key, member in value.items():
            if key not in _members(schema):
                raise Refusal(400, "BadRequest", f"Could not find member '{key}' on object of type '{schema}'.")
            check(member, _members(schema)[key])
