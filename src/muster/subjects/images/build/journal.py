"""One build's log, its progress and its time limit."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from muster.errors import MusterError
from muster.lab import machine
from muster.plan.local import LocalContext
from muster.subjects.images.build.store import folder_of
from muster.subjects.images.config import Image
from muster.subjects.images.recipe import without_logins

_HEARTBEAT = 60
_LINES_SHOWN = 20


class Journal:
    def __init__(self, context: LocalContext, image: Image, log: Path) -> None:
        self.log, self._image, self._progress = log, image, context.progress
        self._began = time.monotonic()
        self._doing = "starting"
        self._step_offset = 0

    def step(self, doing: str) -> None:
        self._doing = doing
        self.write(f"== {doing}\n")
        self._step_offset = self.log.stat().st_size
        self._progress(f"{self._image.name}: {doing} ({self._elapsed()})")

    def write(self, text: str) -> None:
        with self.log.open("a") as file:
            file.write(text)

    def wait(self, has_ended: Callable[[float], bool]) -> None:
        """`has_ended` waits for at most the seconds that it is given."""
        while not has_ended(max(0.0, min(_HEARTBEAT, self._left()))):
            if self._left() <= 0:
                raise MusterError(f"it has used up its {self._image.timeout} s; raise the image's timeout")
            self._progress(f"{self._image.name}: still {self._doing} ({self._elapsed()})")

    def run(self, argv: Sequence[str | Path], what: str = "") -> None:
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*machine.ISOLATE, *argv],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, "PATH": machine.SYSTEM_PATH, "LC_ALL": "C"},
                umask=0o022,
            )

        def has_ended(seconds: float) -> bool:
            try:
                return process.wait(seconds) is not None
            except subprocess.TimeoutExpired:
                return False

        try:
            self.wait(has_ended)
        finally:
            process.kill()
            process.wait()
        if process.returncode:
            raise MusterError(f"{what or argv[0]} ended with status {process.returncode}")

    def failure(self, cause: str) -> MusterError:
        said = without_logins(self.log.read_bytes()[self._step_offset :].decode(errors="replace"))
        end = f" Its log, {self.log}, ends:\n{machine.last_lines(said, _LINES_SHOWN)}" if said.strip() else ""
        return MusterError(
            f"the image {self._image.name} failed while {self._doing}: {cause}. Nothing was published, and queues "
            f"stay on the version that they have.{end}"
        )

    def _left(self) -> float:
        return self._began + self._image.timeout - time.monotonic()

    def _elapsed(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self._began), 60)
        return f"{minutes}:{seconds:02}"


@contextmanager
def journal(context: LocalContext, image: Image, name: str = "build") -> Iterator[Journal]:
    """One at a time for each image on this machine."""
    folder = folder_of(context, image)
    try:
        machine.make_folder(folder)
        with machine.locked(folder, waiting=lambda: context.progress(f"{image.name}: waiting for another build")):
            own = Journal(context, image, machine.write_file(folder / f"{name}.log", "", 0o600))
            try:
                yield own
            except (MusterError, OSError) as error:
                raise own.failure(str(error)) from None
    except OSError as error:
        raise MusterError(f"cannot build the image {image.name} in {folder}: {error.strerror}") from None
