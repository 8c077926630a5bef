"""Whether the live cluster works, and is the one that was planned. Each check raises HostError with the reason."""

from __future__ import annotations

import contextlib
import re
import time
from typing import Any

from .. import controller_state, slurm_output, units
from ..process import HostError, error_text, wait_until
from ..slurm import Slurm, recorded_drains
from . import logs

REGISTER_SECONDS = 120
_ANSWER_SECONDS = 120
_RECOVER_SECONDS = 20
_DEAD_SECONDS = 3
"""The same, for a node that Slurm has as down or drained."""
_INVALID_SECONDS = 10
"""How long a refused registration may stand before it counts: the node may be about to send a new one."""
_NODES_SHOWN = 10
_REFUSED = re.compile(r"Setting node (\S+) state to INVAL with reason:(.*)")

Nodes = dict[str, dict[str, Any]]


def await_controller(slurm: Slurm, since: float) -> None:
    """Until it answers and runs the files on disk. What it logged before `since` is not about this change."""

    def obstacle() -> str:
        if " is UP" in slurm.attempt("scontrol", "ping").stdout:
            with contextlib.suppress(HostError):
                current = slurm_output.runs_local_file(slurm.query("config"))
                return "" if current else "slurmctld answers, but does not run the new slurm.conf"
        if not units.is_active("slurmctld"):
            raise slurm.died("slurmctld", since)
        return "slurmctld does not answer"

    if found := wait_until(obstacle, _ANSWER_SECONDS):
        raise HostError(f"{found}: {slurm.recent_errors('slurmctld', since)}")


def expect_partitions(slurm: Slurm, wanted: dict[str, dict[str, str]]) -> None:
    live = slurm_output.partitions(slurm.query("partitions"))
    if live.keys() != wanted.keys():
        raise HostError(f"the controller has the queues {sorted(live)}, not {sorted(wanted)}")
    for name, settings in wanted.items():
        for key, value in settings.items():
            if live[name].get(key) != value:
                raise HostError(f"queue {name} has {key}={live[name].get(key)}, not {value}")


def expect_reasons(slurm: Slurm, reasons: dict[str, str]) -> None:
    found = slurm_output.nodes(slurm.query("nodes"))
    if changed := [name for name, reason in reasons.items() if found.get(name, {}).get("reason") != reason]:
        raise controller_state.Outdated(f"somebody has drained or resumed {changed[0]}")


def await_nodes(slurm: Slurm, names: list[str], seconds: float = REGISTER_SECONDS) -> Nodes:
    """Gives all nodes, as they were once these had registered."""
    found: Nodes = {}
    started = time.monotonic()

    def obstacle() -> str:
        found.update(slurm.nodes())
        problems = {name: found[name]["problem"] if name in found else "is unknown to the controller" for name in names}
        unwell = {name: problem for name, problem in problems.items() if problem}
        refused = {name: found[name] for name in unwell if name in found and "INVALID_REG" in found[name]["states"]}
        is_final = refused and time.monotonic() - started > _INVALID_SECONDS
        unwell |= _refusals(slurm, refused) if is_final else {}
        said = "; ".join([f"{name} {problem}" for name, problem in unwell.items()][:_NODES_SHOWN])
        if is_final:
            raise HostError(said)
        return said

    if said := wait_until(obstacle, seconds):
        raise HostError(said)
    return found


def _refusals(slurm: Slurm, refused: Nodes) -> dict[str, str]:
    """Before 23.02 a drained node keeps its reason when Slurm refuses it, and only the log says why."""
    logged = dict(_REFUSED.findall("\n".join(logs.last_lines(slurm, "slurmctld"))))
    return {name: slurm_output.too_small(logged.get(name) or node["reason"]) for name, node in refused.items()}


def expect_one_accepted(slurm: Slurm, names: list[str]) -> None:
    """Of drained nodes that alone get a new definition. One may be broken, but if Slurm refuses all, that is wrong."""
    refused: Nodes = {}

    def obstacle() -> str:
        found = {name: node for name, node in slurm.nodes().items() if name in names}
        refused.clear()
        refused.update({name: node for name, node in found.items() if "INVALID_REG" in node["states"]})
        return "" if any(found[name]["is_registered"] for name in found.keys() - refused.keys()) else "none"

    if wait_until(obstacle, _INVALID_SECONDS) and len(refused) == len(names):
        problems = [f"{name} {problem}" for name, problem in _refusals(slurm, refused).items()]
        raise HostError("; ".join(problems[:_NODES_SHOWN]))


def give_reasons_back(slurm: Slurm, found: Nodes) -> list[str]:
    """Those that Slurm has written over with its refusal of a node. Returns what it had to say of them."""
    warnings = []
    for name, reason in (recorded_drains() or {}).get("others", {}).items():
        if isinstance(reason, str) and name in found and found[name]["is_refusal"]:
            slurm.attempt("scontrol", "update", f"NodeName={name}", f"Reason={reason}")
            if "INVALID_REG" in found[name]["states"]:
                warnings.append(f"{name} {slurm_output.too_small(found[name]['reason'])}")
    return warnings


def let_recover(slurm: Slurm, names: list[str]) -> Nodes:
    """Like `await_nodes`, but short, and no failure if they stay away."""
    found = slurm.nodes()
    expected = [name for name in names if name in found and not found[name]["holder"]]
    for group, seconds in ((expected, _RECOVER_SECONDS), (names, _DEAD_SECONDS)):
        with contextlib.suppress(HostError):
            await_nodes(slurm, group, seconds)
    return slurm.nodes()


def may_resume(node: dict[str, Any]) -> bool:
    """If it works, and was drained by Muster for a change or by Slurm for its registration."""
    for_a_change = (
        node["holder"] == "muster" and slurm_output.without_silence(node["reason"]) == slurm_output.FOR_A_CHANGE
    )
    return (for_a_change or node["holder"] == "slurm") and "DRAIN" in node["states"] and not node["problem"]


def resume(slurm: Slurm, found: Nodes, names: list[str]) -> None:
    """Those of the nodes that may be. The record then forgets them, or it would claim a later drain."""
    known = [name for name in names if name in found]
    back = {name: found[name]["states"] for name in known if may_resume(found[name])}
    for state, group in slurm_output.by_resuming_state(back).items():
        result = slurm.attempt("scontrol", "update", f"NodeName={','.join(group)}", f"State={state}")
        if result.returncode:
            raise HostError(f"could not resume nodes: {error_text(result)}")
    if known and (record := recorded_drains()):
        serving = {*back, *(name for name in known if not found[name]["holder"])}
        controller_state.remember(slurm_output.DRAINS_KEY, slurm_output.without_nodes(record, serving))
    if back:
        slurm.await_resumed()
