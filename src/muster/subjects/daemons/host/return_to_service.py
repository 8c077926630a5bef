"""Resumes the nodes that Slurm itself set down, once they answer again. A DOWN that anybody else set stays.

ReturnToService cannot say that: 2 also lifts the admin's DOWN, and 1 leaves a node down after a reboot.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections.abc import Mapping

from ansible_collections.muster.hpc.plugins.module_utils import slurm_output
from ansible_collections.muster.hpc.plugins.module_utils.process import attempt, error_text

_PAUSE_SECONDS = 5
_IDLE_SHARE = 20
"""On a large cluster it pauses this many times as long as a look takes."""
_SLURM_SECONDS = 60
_NO_OBSTACLE = frozenset({"DOWN", "CLOUD", "RESERVED", "MAINTENANCE", "DYNAMIC_FUTURE", "DYNAMIC_NORM"})

Leftovers = Mapping[str, slurm_output.Reason]


def look(text: str, slurm_user: str, before: Leftovers) -> tuple[list[str], Leftovers]:
    """The nodes to resume, and the reasons that were left over on nodes in service.

    Without accounting, Slurm 24.11 keeps a node's last reason, and shows it again when it sets the node down for a
    reboot. A DOWN by hand always has a new signature.
    """
    back, leftovers = [], {}
    for record, line in slurm_output.records(text, "NodeName"):
        name, states, reason = record["NodeName"], slurm_output.node_states(record), slurm_output.shown_reason(line)
        is_leftover = states.isdisjoint(slurm_output.OUT_OF_SERVICE) or before.get(name) == reason
        if is_leftover and reason.set_at:
            leftovers[name] = reason
        by_slurm = name in leftovers or slurm_output.set_down_by_slurm(states, reason, slurm_user)
        if by_slurm and "DOWN" in states and states <= _NO_OBSTACLE:
            back.append(name)
    return back, leftovers


def step(scontrol: str, conf: str, slurm_user: str, leftovers: Leftovers) -> Leftovers:
    # Without the file, Slurm's commands search for a controller for a minute.
    if not os.path.exists(conf):
        return leftovers
    env = {"SLURM_CONF": conf}
    shown = attempt([scontrol, "--all", "--oneliner", "show", "node"], env=env, timeout=_SLURM_SECONDS)
    if shown.returncode:
        return leftovers
    back, leftovers = look(shown.stdout, slurm_user, leftovers)
    if back:
        # Through standard input, as the list can be longer than a command line.
        commands = "".join(f"update NodeName={name} State=RESUME\n" for name in back)
        result = attempt([scontrol], commands, env, _SLURM_SECONDS)
        print(f"resuming {','.join(back)}" + (f": {error_text(result)}" if result.stderr else ""), flush=True)
    return leftovers


def load(path: str) -> Leftovers:
    try:
        with open(path, encoding="utf-8") as file:
            return {name: slurm_output.Reason(*reason) for name, reason in json.load(file).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        return {}


def store(path: str, leftovers: Leftovers) -> None:
    """After a power cut, the nodes may have registered before the first look."""
    with contextlib.suppress(OSError), open(path, "w", encoding="utf-8") as file:
        json.dump(leftovers, file)


def main(scontrol: str, conf: str, slurm_user: str, path: str) -> None:
    leftovers = load(path)
    while True:
        started, before = time.monotonic(), leftovers
        leftovers = step(scontrol, conf, slurm_user, before)
        if leftovers != before:
            store(path, leftovers)
        time.sleep(min(_SLURM_SECONDS, max(_PAUSE_SECONDS, _IDLE_SHARE * (time.monotonic() - started))))


if __name__ == "__main__":
    main(*sys.argv[1:])
