"""The options that several commands share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any

import typer

Config = Annotated[Path, typer.Argument(help="The site's config.yml.", metavar="CONFIG", show_default=False)]
Clusters = Annotated[
    list[str] | None, typer.Option("--cluster", metavar="NAME", help="Only this cluster. May be repeated.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and change nothing.")]
Force = Annotated[
    list[str] | None, typer.Option(metavar="QUEUE", help="Cancel this queue's jobs where they are in the way.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[
    str | None, typer.Option("--limit", "-l", metavar="PATTERN", help="Only the hosts that match this Ansible pattern.")
]
Rebuild = Annotated[
    list[str] | None, typer.Option(metavar="NAME|all", help="Build this image again, from today's packages.")
]
SkipTestJobs = Annotated[
    bool, typer.Option("--skip-test-jobs", help="Run no test job. The change is then reported as not proved.")
]
SlurmRelease = Annotated[
    str | None, typer.Option(metavar="RELEASE", help="The release of Slurm that the site will run, such as 24.11.")
]
TestCloud = Annotated[
    bool, typer.Option("--test-cloud", help="Allow starting a cloud VM, which is billed, for a test job.")
]
Wait = Annotated[
    str | None,
    typer.Option(
        metavar="TIME", help="Wait this long for jobs in the way, such as 2h. Default: leave it to a later run."
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before removing something.")]


@dataclass(frozen=True)
class Target:
    """The options of every command that runs a playbook."""

    config: Config
    lab: Annotated[bool, typer.Option("--lab", help="Work on the file's lab instead of the real site.")] = False
    clusters: Clusters = None
    inventories: Annotated[
        list[str] | None,
        typer.Option("--inventory", "-i", metavar="PATH", help="An Ansible inventory with your SSH settings."),
    ] = None
    verbose: Annotated[
        int,
        typer.Option("--verbose", "-v", count=True, show_default=False, help="Show Ansible's output; -vv for more."),
    ] = 0


def with_option_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees each field of a dataclass parameter, such as a `Target`, as an option. The command gets the whole."""
    parameters = signature(command).parameters
    groups: dict[str, Any] = {
        name: item.annotation for name, item in parameters.items() if is_dataclass(item.annotation)
    }

    def options() -> Iterator[Parameter]:
        # The help lists a command's own options first, and the most common ones last.
        yield from (parameter for name, parameter in parameters.items() if name not in groups)
        for group in reversed(groups.values()):
            yield from signature(group).parameters.values()

    def flat(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{field: given.pop(field) for field in signature(group).parameters})
        command(**given)

    flat.__name__, flat.__doc__ = command.__name__, command.__doc__
    flat.__dict__["__signature__"] = Signature([option.replace(kind=Parameter.KEYWORD_ONLY) for option in options()])
    return flat
