"""One request and its outcome, whichever entry point it came through."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .process import HostError

Handler = Callable[[dict[str, Any]], Any]


def answer(handler: Handler, request: str) -> dict[str, str]:
    """`reply`, or `msg` for a failure. Request and reply are JSON text, or Ansible would tag every value."""
    try:
        return {"reply": json.dumps(handler(json.loads(request)))}
    except (HostError, OSError) as error:
        return {"msg": str(error)}
