"""A request and its reply, as a stand-in sees them."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    """Unquoted."""
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes = field(repr=False)

    @property
    def origin(self) -> str:
        """The server's URL as this client knows it, for links in replies."""
        return f"https://{self.headers['host']}"

    def json(self) -> Any:
        return json.loads(self.body or b"null")

    def form(self) -> dict[str, str]:
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True))


@dataclass(frozen=True)
class Reply:
    status: int = 200
    body: Any = None
    """Bytes are sent as they are, None as no body, and all else as JSON."""
    headers: Mapping[str, str] = field(default_factory=dict)
