"""What is wrong with a config.yml, and where."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from muster.errors import InputError

KeyPath = tuple[str | int, ...]
MAX_SHOWN = 100


@dataclass(frozen=True, slots=True)
class Problem:
    path: KeyPath
    message: str
    level: Literal["error", "warning"] = "error"
    see_also: KeyPath | None = None
    """The other place, where two places disagree."""


class ConfigError(InputError):
    def __init__(self, messages: Sequence[str]) -> None:
        self.messages = tuple(messages)
        more = [f"and {len(messages) - MAX_SHOWN} more"] if len(messages) > MAX_SHOWN else []
        super().__init__("\n".join([*messages[:MAX_SHOWN], *more]))


def format_path(path: KeyPath) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).lstrip(".")


def suggestion(word: str, choices: Iterable[str], otherwise: str) -> str:
    close = get_close_matches(word, list(choices), n=1)
    return f"did you mean {close[0]}?" if close else otherwise
