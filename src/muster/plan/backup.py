"""One archive of what a cluster cannot be rebuilt without: Slurm's state, the database, the keys and Muster's state."""

import os
from collections.abc import Iterator
from typing import Any

from muster.errors import InputError
from muster.plan import operations
from muster.plan.model import (
    ALWAYS,
    HostTask,
    Locally,
    OnController,
    OnHosts,
    Operation,
    Phase,
    Plan,
    Stage,
    Step,
    Work,
)
from muster.plan.situation import Situation
from muster.render import layout

FOLDER = "/var/lib/muster/backups"
RESTORING = "restoring"
"""In the controller's memory from the first change of a restore until its jobs and history are back."""
LOCK_SECONDS = 6 * 3600
"""How long the lock is held for an archive to be made, sent or loaded."""
ACTIONS = "muster.backends.archives"
IN_TRANSIT = f"{FOLDER}/in-transit.tar.gz"
DISCARD = operations.run("/bin/rm", "-f", IN_TRANSIT, doing="remove the archive from the controller")


def places(situation: Situation) -> dict[str, Any]:
    """Where the controller has what is archived."""
    cluster = situation.cluster
    accounting = cluster.config.accounting
    return {
        "state_dir": layout.slurm_path(cluster, "StateSaveLocation"),
        "user": layout.slurm_user(cluster),
        "dbd_conf": f"{layout.config_dir(cluster)}/slurmdbd.conf" if accounting and not accounting.shared else "",
    }


def back_up(situation: Situation, path: str, **options: bool) -> Iterator[Operation]:
    about = {"cluster": situation.cluster.name, "slurm": str(situation.facts.version)}
    yield operations.hold_lock(LOCK_SECONDS)
    yield {"op": "back_up", "path": path, "about": about, "places": places(situation), **options}


def transfer(situation: Situation, **variables: str) -> Stage:
    return OnHosts("backup", {situation.cluster.controller: HostTask(variables={"remote": IN_TRANSIT, **variables})})


def path_argument(situation: Situation, name: str, example: str) -> str:
    if not (given := situation.options.arguments.get(name)):
        raise InputError(f"this job needs a path, as in -e muster_{name}={example}")
    return os.path.abspath(os.path.expanduser(given))


def plan(situation: Situation) -> Plan:
    cluster, folder = situation.cluster, path_argument(situation, "to", "/srv/backups")
    if cluster.controller not in situation.reachable:
        return Plan(errors=(f"nothing can be backed up without the controller, {cluster.controller}",))
    if RESTORING in situation.state.memory or not situation.state.applied:
        return Plan(errors=(f"{cluster.controller} has no cluster that Muster has set up; run apply or restore",))
    if situation.done:
        return Plan()
    landing = f"{folder}/.{cluster.name}-{situation.options.run_id}"
    stages = (
        Locally(f"{ACTIONS}:make_room", {"landing": landing}),
        OnController((*back_up(situation, IN_TRANSIT, for_login=True), operations.hold_lock(LOCK_SECONDS))),
        transfer(situation, fetch_to=f"{landing}/archive"),
        OnController((DISCARD,)),
        Locally(f"{ACTIONS}:keep", {"landing": landing}),
    )
    database = ", the accounting database" if places(situation)["dbd_conf"] else ""
    step = Step("back-up", folder, f"Slurm's state{database}, the keys and Muster's state", (cluster.controller,))
    return Plan(work=(Work(Phase.HOSTS, (step,), stages, ALWAYS, final=True),))
