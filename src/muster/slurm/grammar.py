"""The line grammar that slurm.conf shares with Slurm's other configuration files."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from muster.errors import InputError
from muster.slurm.model import Pairs

MAX_INCLUDE_DEPTH = 16
MAX_INCLUDES = 10_000
MAX_CHARACTERS = 64 * 2**20

# Slurm's blanks are ASCII: any other space is part of a value.
_BLANKS = " \t\r\f\v"
KEY = re.compile(r"[A-Za-z0-9_.]+")
_PAIR = re.compile(rf'\s*({KEY.pattern})\s*=\s*(?:"([^"]*)"|(\S+))(?=\s|\Z)', re.ASCII)
_INCLUDE = re.compile(r"include\s+([^\s=]\S*)(.*)", re.ASCII | re.IGNORECASE)
_BEFORE_COMMENT = re.compile(r"(?:[^#\\]++|\\.?)*+")
_ESCAPE = re.compile(r"\\(.?)")
_UNWRITABLE = re.compile('["\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]')
_CHARACTER_NAMES = {'"': "a double quote", "\n": "a newline", "\r": "a carriage return", "\t": "a tab"}


@dataclass(frozen=True, slots=True)
class Line:
    """A line that says something, with its continuations joined. Keys are as written; values are plain text."""

    file: str
    number: int
    pairs: Pairs

    @property
    def place(self) -> str:
        return f"{self.file}:{self.number}"

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


def quote(value: str) -> str:
    """Write a value so that Slurm reads back exactly that, wherever in a line it stands."""
    if match := _UNWRITABLE.search(value):
        character = _CHARACTER_NAMES.get(match[0], f"the character U+{ord(match[0]):04X}")
        raise ValueError(f"Slurm's configuration files cannot hold {character} in a value")
    escaped = value.replace("\\", "\\\\").replace("#", "\\#")
    return escaped if value.split() == [value] and not value.endswith("\\") else f'"{escaped}"'


def read_lines(
    files: Mapping[str, str], path: str, cluster: str = "", notes: list[str] | None = None
) -> Iterator[Line]:
    """The lines of the file at `path`, each Include replaced by the lines of the file that it names.

    `files` is only asked for paths, never listed, so it can read them on demand. `cluster` stands for %c until a
    ClusterName line is met.
    """
    return _Includes(files, posixpath.dirname(path), cluster, [] if notes is None else notes).lines((path,))


@dataclass(slots=True)
class _Includes:
    files: Mapping[str, str]
    directory: str
    cluster: str
    notes: list[str]
    followed: int = 0
    characters: int = 0

    def lines(self, chain: tuple[str, ...]) -> Iterator[Line]:
        path = chain[-1]
        for number, text in _joined_lines(self.files[path]):
            if include := _INCLUDE.fullmatch(text):
                if "*" in include[1]:
                    self.notes.append(f"{path}:{number}: Include {include[1]} is skipped, as Slurm skips wildcards")
                else:
                    yield from self.lines((*chain, self._target(Line(path, number, ()), include, chain)))
                continue
            line = _parse_line(path, number, text)
            for key, value in line.pairs:
                if key.lower() == "clustername":
                    self.cluster = value
            yield line

    def _target(self, line: Line, include: re.Match[str], chain: tuple[str, ...]) -> str:
        name, rest = include.groups()
        if rest:
            raise line.error("Include takes one file name, without blanks")
        if "%c" in name and not self.cluster:
            raise line.error(f"Include {name} uses %c before ClusterName is set; set that first")
        # A relative name starts from the main file's directory, even in a file that was included from elsewhere.
        path = posixpath.normpath(posixpath.join(self.directory, name.replace("%c", self.cluster.lower())))
        self.followed += 1
        if path in chain:
            raise line.error(f"the files include each other in a loop: {' -> '.join((*chain, path))}")
        if len(chain) > MAX_INCLUDE_DEPTH:
            raise line.error(f"Include is nested more than {MAX_INCLUDE_DEPTH} deep")
        if self.followed > MAX_INCLUDES:
            raise line.error(f"more than {MAX_INCLUDES:,} files are included")
        if path not in self.files:
            raise line.error(f"the included file {path} is missing")
        self.characters += len(self.files[path])
        if self.characters > MAX_CHARACTERS:
            raise line.error(f"the included files come to more than {MAX_CHARACTERS // 2**20} MiB")
        return path


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line's first number and its text, without comments, continuations or escapes, which go in that order."""
    pieces: list[str] = []
    for number, physical in enumerate([*text.removeprefix("\ufeff").split("\n"), ""], start=1):
        code = _BEFORE_COMMENT.match(physical)
        piece = code[0].rstrip(_BLANKS) if code else ""
        if (len(piece) - len(piece.rstrip("\\"))) % 2:
            pieces.append(piece[:-1])
            continue
        joined = "".join([*pieces, piece])
        if "\\" in joined:
            joined = _ESCAPE.sub(r"\1", joined)
        if joined := joined.strip(_BLANKS):
            yield number - len(pieces), joined
        pieces.clear()


def _parse_line(path: str, number: int, text: str) -> Line:
    pairs = []
    position = 0
    while match := _PAIR.match(text, position):
        pairs.append((match[1], match[3] or match[2]))
        position = match.end()
    line = Line(path, number, tuple(pairs))
    rest = text[position:].strip(_BLANKS)
    if not rest:
        return line
    if rest.endswith("=") and KEY.fullmatch(key := rest[:-1].rstrip(_BLANKS)):
        raise line.error(f'{key} has no value; remove it or write {key}=""')
    if pairs:
        # The stray text is not shown: it may be the rest of a password.
        raise line.error(f"expected Key=value after the value of {pairs[-1][0]}; put a value with blanks in quotes")
    raise line.error(f"expected Key=value, found {rest[:40]!r}")
