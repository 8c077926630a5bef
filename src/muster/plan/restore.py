"""Bring a controller back from an archive.

The keys and Muster's state come first, so that the hosts are set up with them. Slurm's state and the database follow
while no daemon runs, and the rest is an ordinary apply, which refuses to start Slurm any earlier.
"""

from collections.abc import Iterator

from muster.plan import backup, operations, site, standby
from muster.plan.hosts import host_work, secret_work
from muster.plan.jobs import listed
from muster.plan.model import ALWAYS, Locally, OnController, Phase, Plan, Step, Work, combine
from muster.plan.preflight import preflight
from muster.plan.situation import Situation
from muster.slurm.hostlist import fold

_KEYS, _SLURM = "the keys and Muster's state", "Slurm's state and history"


def plan(situation: Situation) -> Plan:
    archive = backup.path_argument(situation, "from", "north.tar.gz")
    done = {step.target for step in situation.done if step.action == "restore"}
    if _SLURM in done:
        return site.plan(situation)
    if errors := tuple(_errors(situation)) or preflight(situation):
        return Plan(errors=errors, faults=site.lost_hosts(situation))
    overwrite = situation.options.flag("overwrite")
    reason = "in place of what is there" if overwrite else "where the controller has none"
    step = Step("restore", _SLURM, reason, (situation.cluster.controller,), removes=overwrite)
    if _KEYS not in done:
        work = (_keys(situation, archive, overwrite), Work(Phase.BEFORE_SLURM, (step,), tags=ALWAYS))
        return Plan(work=work, refusals=() if overwrite else tuple(_refusals(situation)))
    load = {
        "op": "restore_slurm",
        "path": backup.IN_TRANSIT,
        "places": backup.places(situation),
        "overwrite": overwrite,
    }
    hold, unmark = operations.hold_lock(backup.LOCK_SECONDS), operations.remember(backup.RESTORING, None)
    last = Work(Phase.BEFORE_SLURM, (step,), (OnController((hold, load, unmark, backup.DISCARD)),), ALWAYS)
    hosts = (work for work in host_work(situation, ()) if work.phase <= Phase.HOSTS)
    return combine([Plan(work=(*secret_work(situation), *hosts, last))])


def _errors(situation: Situation) -> Iterator[str]:
    if situation.options.limit is not None:
        yield "every host has to get the restored keys; run without --limit"
    elif lost := [name for name in situation.cluster.config.controller if name not in situation.reachable]:
        yield f"nothing can be restored without the controller {fold(lost)}"


def _refusals(situation: Situation) -> Iterator[str]:
    primary, controller = situation.cluster.controller, situation.observed.controller
    way_out = "To go back to the archive all the same, and lose every job and record since, pass --overwrite"
    if controller and controller.program:
        ids = [job.id for job in situation.known_jobs]
        jobs = f" with {listed(ids)}" if ids else ""
        yield f"slurmctld is running on {primary}{jobs}. {way_out}"
    elif serving := standby.running_backups(situation):
        promote = f"make it the primary with controller: [{serving[0]}, {primary}] and apply"
        yield f"{serving[0]} is in control and has the jobs; {promote}. {way_out}"
    elif situation.state.applied and backup.RESTORING not in situation.state.memory:
        yield f"{primary} still has its cluster, which apply starts again. {way_out}"


def _keys(situation: Situation, archive: str, overwrite: bool) -> Work:
    primary, options = situation.cluster.controller, situation.options
    displaced = f"{backup.FOLDER}/before-restore-{options.run_id}.tar.gz"
    stop = [{"op": "stop"}] if situation.reachable[primary].is_active("slurmctld") else []
    keep = backup.back_up(situation, displaced, lenient=True) if overwrite else ()
    unpack = {"op": "restore_keys", "path": backup.IN_TRANSIT, "mark": backup.RESTORING}
    folder = operations.run("/usr/bin/install", "-d", "-m", "711", backup.FOLDER, doing=f"make {backup.FOLDER}")
    stages = (
        Locally(f"{backup.ACTIONS}:check", {"path": archive, "slurm": str(situation.facts.version)}),
        OnController((folder, backup.DISCARD, operations.hold_lock(backup.LOCK_SECONDS))),
        backup.transfer(situation, send=archive),
        OnController((operations.run("/usr/bin/test", "-s", backup.IN_TRANSIT, doing="receive the archive"),)),
        standby.stop(standby.running_backups(situation)),
        OnController((*stop, *keep, unpack)),
    )
    step = Step("restore", _KEYS, f"from {archive}", (primary,), removes=overwrite)
    return Work(Phase.FOUNDATION, (step,), stages, ALWAYS)
