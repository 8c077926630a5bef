"""The commands that archive a cluster, and bring one back."""

from pathlib import Path
from typing import Annotated

import typer

from muster.backends.archives import read_about
from muster.cli.common import Clusters, Config, Inventories, OnLab, Verbose, Yes
from muster.cli.operations import DryRun
from muster.cli.playbook import Target, finish, run_playbook


def backup(
    config: Config,
    to: Annotated[Path, typer.Option(metavar="FOLDER", help="Where each cluster's archive goes.")],
    lab: OnLab = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Archive Slurm's state, the accounting database, the keys and Muster's state."""
    finish(run_playbook("backup", Target(config, lab, cluster, None, inventory, verbose), to=to.absolute()))


def restore(
    config: Config,
    archive: Annotated[Path, typer.Option("--from", metavar="ARCHIVE", help="What `muster backup` wrote.")],
    lab: OnLab = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace the jobs and history that the cluster has now.")
    ] = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Set a controller up again from an archive, with its jobs and history."""
    target = Target(config, lab, cluster or [read_about(archive).cluster], None, inventory, verbose)
    choices = {"from": archive.absolute(), "overwrite": overwrite, "plan_only": dry_run}
    finish(run_playbook("restore", target, yes, **choices))
