"""The command that builds images."""

from typing import Annotated

import typer

from muster.cli.common import Clusters, Config, Inventories, OnLab, Verbose, Yes
from muster.cli.playbook import Target, finish, run_playbook

Rebuild = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Build this image, or all, anew from today's packages.")
]


def images(
    config: Config,
    lab: OnLab = False,
    rebuild: Rebuild = None,
    offline: Annotated[bool, typer.Option("--offline", help="Contact no host, as before the cluster exists.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only say what would be built, and why.")] = False,
    yes: Yes = False,
    cluster: Clusters = None,
    inventory: Inventories = None,
    verbose: Verbose = 0,
) -> None:
    """Build the images that are out of date. Queues move to them with the next apply."""
    target = Target(config, lab, cluster, None, inventory, verbose)
    finish(run_playbook("images", target, yes, rebuild=rebuild, offline=offline, plan_only=check))
