"""The command that builds images."""

from typing import Annotated

import typer

from muster.cli.options import Rebuild, Target, Yes
from muster.cli.playbook import finish, run_playbook


def images(
    target: Target,
    rebuild: Rebuild = None,
    offline: Annotated[
        bool, typer.Option("--offline", help="Contact none of the site's hosts, as before the cluster exists.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", "--dry-run", help="Only say what would be built, and why.")] = False,
    yes: Yes = False,
) -> None:
    """Build the images that are out of date.

    Queues move to them with the next apply.
    """
    finish(run_playbook("images", target, ask=not yes, rebuild=rebuild, offline=offline, plan_only=check))
