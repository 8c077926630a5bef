"""The reservation that keeps users' jobs from starting on nodes under test, and the account of the test jobs.

It lapses by itself, so a run that is killed closes no node for long.
"""

from __future__ import annotations

import json
from typing import Any

from .. import files
from ..process import attempt
from ..slurm import Slurm
from ..slurm_output import TEST_RESERVATION

NAME = TEST_RESERVATION
_RECORD = "/run/muster/reservation.json"
_DATABASE_SECONDS = 20
_ASSOCIATION_TRIES = 20


def _scontrol(slurm: Slurm, *words: str) -> bool:
    return not slurm.attempt("scontrol", *words).returncode


def _sacctmgr(slurm: Slurm, *words: str) -> None:
    attempt([f"{slurm.prefix}/bin/sacctmgr", "--immediate", *words], env=slurm.env, timeout=_DATABASE_SECONDS)


def _record() -> dict[str, Any]:
    try:
        return dict(json.loads(files.read(_RECORD) or b"{}"))
    except ValueError:
        return {"seconds": 0, "guest": []}


def make(slurm: Slurm, nodes: str, user: str, seconds: int, cluster: str) -> None:
    """With a `cluster`, the user gets an association there that has no share. Test jobs manage without either."""
    before = _record().get("guest", [])
    guest = [user, cluster] if cluster else before
    files.make_parents(_RECORD)
    record = {"seconds": seconds, "guest": guest, "user": user}
    files.write([files.Content(_RECORD, json.dumps(record).encode(), 0o600)])
    if guest != before:
        _sacctmgr(slurm, "add", "account", NAME, f"Cluster={cluster}", "Fairshare=0")
        _sacctmgr(slurm, "add", "user", user, f"Account={NAME}", f"Cluster={cluster}", "Fairshare=0")
    settings = f"ReservationName={NAME}", f"Nodes={nodes}", f"EndTime=now+{seconds}"
    new = "StartTime=now", "Flags=IGNORE_JOBS,OVERLAP"
    if _scontrol(slurm, "update", *settings):
        return
    # One that has just ended stays listed, and slurmctld learns of a new association a moment after the database.
    _scontrol(slurm, "delete", f"ReservationName={NAME}")
    for users in [*[f"root,{user}"] * (_ASSOCIATION_TRIES if cluster else 1), "root"]:
        if _scontrol(slurm, "create", *settings, *new, f"Users={users}"):
            return


def users(slurm: Slurm) -> list[str]:
    """Who may use it. Nobody, if it is not in force."""
    shown = slurm.attempt("scontrol", "--oneliner", "show", "reservation", NAME).stdout.split()
    listed = (word.removeprefix("Users=") for word in shown if word.startswith("Users="))
    return next(listed, "").split(",") if "State=ACTIVE" in shown else []


def extend(slurm: Slurm, seconds: int) -> None:
    _scontrol(slurm, "update", f"ReservationName={NAME}", f"EndTime=now+{seconds}")


def renew(slurm: Slurm) -> None:
    """On the controller, whenever the run shows that it is alive."""
    if seconds := _record().get("seconds"):
        extend(slurm, seconds)


def end(slurm: Slurm) -> None:
    if not (record := _record()):
        return
    slurm.attempt("scancel", f"--reservation={NAME}")
    # Slurm holds a job whose reservation has lapsed, and it would keep its node from ever changing.
    for user in sorted({"root", record.get("user", "root")}):
        slurm.attempt("scancel", f"--name={NAME}", f"--user={user}", "--state=PENDING")
    if not _scontrol(slurm, "delete", f"ReservationName={NAME}"):
        extend(slurm, 1)
    if record["guest"]:
        user, cluster = record["guest"]
        _sacctmgr(slurm, "delete", "user", user, f"Account={NAME}", f"Cluster={cluster}")
        _sacctmgr(slurm, "delete", "account", NAME)
    files.remove(_RECORD)
