"""The commands that bring a live site in line with its file."""

import json
from typing import Annotated

import typer

from muster.cli.common import Clusters, Config, Inventories, Json, Limit, OnLab, Verbose, Yes, say
from muster.cli.images import Rebuild
from muster.cli.playbook import Target, finish, run_playbook
from muster.run import wording

Adopt = Annotated[bool, typer.Option("--adopt", help="Take charge of what is live and not declared, and remove it.")]
MassRemoval = Annotated[bool, typer.Option("--allow-mass-removal", help="Allow removing most queues or nodes at once.")]
Force = Annotated[list[str] | None, typer.Option(metavar="QUEUE", help="End this queue's jobs that are in the way.")]
MoveJobs = Annotated[list[str] | None, typer.Option(metavar="OLD=NEW", help="Move a queue's pending jobs to another.")]
Wait = Annotated[str | None, typer.Option(metavar="TIME", help="Wait this long for jobs in the way, such as 2h.")]
_PLAN_KEYS = ("steps", "pending", "refusals", "errors", "notes", "warnings")
_HAS_STEPS = 3


def plan(
    config: Config,
    lab: OnLab = False,
    as_json: Json = False,
    exit_code: Annotated[bool, typer.Option("--exit-code", help="Exit with 3 where there are steps.")] = False,
    diff: Annotated[bool, typer.Option(help="Show how files would change.")] = True,
    adopt: Adopt = False,
    allow_mass_removal: MassRemoval = False,
    force: Force = None,
    move_jobs: MoveJobs = None,
    cluster: Clusters = None,
    limit: Limit = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Show what apply would do, and change nothing."""
    target = Target(config, lab, cluster, limit, inventory, verbose)
    result = run_playbook(
        "plan", target, adopt=adopt, allow_mass_removal=allow_mass_removal, force=force, move_jobs=move_jobs
    )
    if exit_code and result["steps"] and not result["exit_code"]:
        result["exit_code"] = _HAS_STEPS
    if not as_json:
        finish(result, diff)
    print(json.dumps({key: result[key] for key in _PLAN_KEYS}, indent=2))
    say(wording.problem_lines(result), error=True)
    raise typer.Exit(result["exit_code"])


def apply(
    config: Config,
    lab: OnLab = False,
    wait: Wait = None,
    adopt: Adopt = False,
    allow_mass_removal: MassRemoval = False,
    force: Force = None,
    move_jobs: MoveJobs = None,
    rebuild: Rebuild = None,
    pull: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Pull this container image again, or all.")
    ] = None,
    forget_cluster: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Stop reporting a cluster that has left the file.")
    ] = None,
    yes: Yes = False,
    cluster: Clusters = None,
    limit: Limit = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Make the site match its file, by the smallest safe change."""
    target = Target(config, lab, cluster, limit, inventory, verbose)
    consent = {"adopt": adopt, "allow_mass_removal": allow_mass_removal, "force": force, "move_jobs": move_jobs}
    finish(
        run_playbook(
            "site", target, yes, wait=wait, pull=pull, rebuild=rebuild, forget_cluster=forget_cluster, **consent
        )
    )


def destroy(
    config: Config,
    lab: OnLab = False,
    force: Force = None,
    yes: Yes = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Remove what Muster made in the cloud."""
    finish(run_playbook("destroy", Target(config, lab, cluster, None, inventory, verbose), yes, force=force))
