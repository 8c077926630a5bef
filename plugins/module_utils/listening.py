"""A daemon's ports, and holding its clients back for a moment.

Slurm's commands try again if they cannot connect, but not if the daemon drops a request that it has got. A job whose
srun meets that fails. A daemon drops requests as it stops, and before 23.11 slurmctld does so at a reconfigure too.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Iterator

from . import files, units
from .process import attempt, wait_until

_HOLD_SECONDS = 5
"""The kernel then ends the hold, should this process be killed. Slurm's commands wait for ten."""
_ANSWER_SECONDS = 2
_IDLE_MILLISECONDS = 2000
"""A connection that has been silent for so long is a standing one, such as slurmdbd's."""
_NEW = "tcp dport @ports tcp flags & (syn | ack) == syn drop"
# Root on this host gets through, since it has to ask for the reconfigure.
_RULES = f"""{{
    set ports {{ type inet_service; timeout {_HOLD_SECONDS}s; }}
    chain input {{ type filter hook input priority 0; iif != lo {_NEW}; }}
    chain output {{ type filter hook output priority 0; oif lo meta skuid != 0 {_NEW}; }}
}}"""


def ports(pid: str) -> set[int]:
    address, state, inode, listen = 1, 3, 9, "0A"
    rows = (line.split() for table in ("tcp", "tcp6") for line in files.read_text(f"/proc/net/{table}").splitlines())
    listening = {f"socket:[{row[inode]}]": row[address] for row in rows if row[state] == listen}
    found = set()
    for path in glob.glob(f"/proc/{pid}/fd/*"):
        with contextlib.suppress(OSError, KeyError):
            found.add(int(listening[os.readlink(path)].rpartition(":")[2], 16))
    return found


def _unanswered(own: set[int]) -> str:
    on_ports = f"sport >= :{min(own)} and sport <= :{max(own)}"
    shown = attempt(["ss", "-HOtni", "state", "established", "state", "syn-recv", on_ports]).stdout
    silences = (re.search(r"lastrcv:(\d+)", line) for line in shown.splitlines())
    return "requests" if any(not silence or int(silence[1]) < _IDLE_MILLISECONDS for silence in silences) else ""


@contextlib.contextmanager
def clients_held(daemon: str) -> Iterator[None]:
    """New connections get no answer, so TCP tries again a second later. A host without nft holds nobody."""
    own, table = ports(units.main_pid(daemon)), f"inet muster_{daemon}"
    # A killed run leaves its table.
    anew = f"table {table}\ndelete table {table}\ntable {table} {_RULES}\n"
    script = f"{anew}add element {table} ports {{ {', '.join(map(str, own))} }}\n"
    if not own or attempt(["nft", "--file", "-"], script).returncode:
        yield
        return
    try:
        wait_until(lambda: _unanswered(own), _ANSWER_SECONDS, longest_pause=0.05)
        yield
    finally:
        attempt(["nft", f"delete table {table}"])
