"""A digest for each part of a recipe, so that a plan can say which one changed. It fits a tag's 256 characters."""

import hashlib
import json
from collections.abc import Mapping

_MEANINGS = {
    "base": "its base",
    "packages": "its packages",
    "node": "the node's roles or their settings",
    "driver": "its GPU driver",
    "scripts": "its scripts",
    "roles": "its own roles",
    "tests": "its tests",
    "form": "its form",
    "definition": "its definition",
    "files": "its files",
}


def digest(value: object) -> str:
    text = json.dumps(value, sort_keys=True, default=lambda data: hashlib.sha256(data).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def fingerprint(parts: Mapping[str, object]) -> str:
    return ",".join(f"{name}={digest(value)}" for name, value in parts.items())


def difference(old: str, new: str) -> str:
    before = set(old.split(","))
    changed = [part.partition("=")[0] for part in new.split(",") if part not in before]
    *others, last = [_MEANINGS[name] for name in changed] or ["Muster"]
    return f"{', '.join(others)} and {last} changed" if others else f"{last} changed"
