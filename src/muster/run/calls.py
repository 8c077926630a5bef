"""What a run needs from whoever hosts it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from muster.plan.local import LocalContext
from muster.run.request import Request
from muster.site.model import Cluster


@dataclass(frozen=True)
class Console:
    show: Callable[[str], None]
    decrypt: Callable[[str], str]
    """Opens an Ansible Vault string."""


def append_event(path: Path, event: str, **fields: Any) -> None:
    with path.open("a") as file:
        file.write(json.dumps({"event": event, **fields}) + "\n")


def emit(request: Request, event: str, **fields: Any) -> None:
    if request.events:
        append_event(request.events, event, **fields)


def progress(request: Request, console: Console, text: str) -> None:
    console.show(text)
    emit(request, "progress", text=text)


def context(request: Request, console: Console, cluster: Cluster, subject_state: Mapping[str, Any]) -> LocalContext:
    path = request.config_path.resolve()
    return LocalContext(
        cluster,
        path,
        request.options,
        reveal=lambda secret: secret.reveal(path.parent, console.decrypt),
        progress=lambda text: progress(request, console, text),
        subject_state=subject_state,
    )
