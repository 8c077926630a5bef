"""The commands for planned work on a live site."""

from pathlib import Path
from typing import Annotated

import typer

from muster.cli.common import Clusters, Config, Inventories, OnLab, Verbose
from muster.cli.playbook import Target, finish, run_playbook
from muster.cli.site import Wait
from muster.errors import InputError
from muster.slurm.hostlist import expand

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]


def rotate_key(
    config: Config,
    lab: OnLab = False,
    dry_run: DryRun = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Replace the munge key on every host, and keep jobs alive."""
    finish(run_playbook("rotate_key", Target(config, lab, cluster, None, inventory, verbose), plan_only=dry_run))


def maintain(
    config: Config,
    lab: OnLab = False,
    nodes: Annotated[str | None, typer.Option(metavar="HOSTLIST", help="Only these nodes, such as n[1-4].")] = None,
    batch: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Nodes out of service at a time. Default: a tenth.")
    ] = None,
    wait: Wait = None,
    no_upgrade: Annotated[bool, typer.Option("--no-upgrade", help="Reboot, but update no packages.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Give up a maintenance that is under way.")] = False,
    dry_run: DryRun = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Drain, update, reboot, verify and resume compute nodes, a few at a time."""
    target = Target(config, lab, cluster or (_clusters_of(config, nodes) if nodes else None), None, inventory, verbose)
    choices = {"nodes": nodes, "batch": batch, "wait": wait, "no_upgrade": no_upgrade, "cancel": cancel}
    finish(run_playbook("maintain", target, True, plan_only=dry_run, **choices))


def _clusters_of(config: Path, nodes: str) -> list[str]:
    from muster.site.load import read_site

    try:
        names = expand(nodes)
    except ValueError as error:
        raise InputError(f"--nodes: {error}") from None
    return [cluster.name for cluster in read_site(config).clusters if not cluster.nodes.keys().isdisjoint(names)]
