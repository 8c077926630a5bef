"""Arguments and output that the commands share."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from muster.run.wording import Line

Config = Annotated[Path, typer.Argument(help="The site's config.yml.", metavar="CONFIG", show_default=False)]
OnLab = Annotated[bool, typer.Option("--lab", help="Work on the file's lab, and contact nothing real.")]
Clusters = Annotated[list[str] | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster.")]
Limit = Annotated[str | None, typer.Option("--limit", "-l", metavar="PATTERN", help="Only these hosts.")]
Inventories = Annotated[
    list[str] | None, typer.Option("--inventory", "-i", metavar="PATH", help="An inventory with your SSH settings.")
]
Verbose = Annotated[int, typer.Option("--verbose", "-v", count=True, help="Show Ansible's output.", show_default=False)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before removing something.")]


def say(lines: Iterable[Line], error: bool = False) -> None:
    for line in lines:
        words = line.style.split()
        colour = next((word for word in words if word not in ("bold", "dim")), None)
        typer.secho(line.text, fg=colour, bold="bold" in words or None, dim="dim" in words or None, err=error)


def tell(text: str) -> None:
    """Progress and remarks, which are no part of a command's output."""
    print(text, file=sys.stderr, flush=True)
