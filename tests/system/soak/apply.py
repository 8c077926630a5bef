"""Runs `muster apply`, and kills it if asked to."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from muster.slurm.hostlist import expand

LONGEST = 900
"""Seconds, after which an apply counts as hung."""


class Applied(NamedTuple):
    status: int
    seconds: float
    output: str
    fanned_out: bool

    @property
    def tested_nodes(self):
        """For the walk: where apply says that its test jobs ran."""
        found = re.search(r"(?m)^(?:Proved:|Not proved on) .*? srun, on ([^\s;]+?)(?:, |;|\.$)", self.output)
        return expand(found[1]) if found else ()

    @property
    def outcome(self):
        """For the counts and the walk. The judge is not told."""
        if self.status == -signal.SIGKILL:
            return "killed"
        if self.status == 0:
            return "pending" if re.search(r"(?m)^pending:", self.output) else "applied"
        if re.search(r"last good configuration is running|rolled back|roll-?back", self.output):
            return "rolled back"
        return "refused" if self.status == 2 or re.search(r"(?m)^refused:", self.output) else "failed"


def apply(path, flags=(), kill_after=None, fan_out=True):
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", "NO_COLOR": "1"}
    environment["MUSTER_FAN_OUT"] = str(int(fan_out))
    began = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        argv = ["muster", "apply", str(path), "--lab", *flags]
        with subprocess.Popen(argv, env=environment, start_new_session=True, **streams) as process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(kill_after or LONGEST)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
        output.seek(0)
        return Applied(process.returncode, round(time.monotonic() - began, 1), output.read(), fan_out)
