"""`muster import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from muster.cli.options import SlurmRelease
from muster.errors import InputError

if TYPE_CHECKING:
    from muster.importers.result import Imported

app = typer.Typer(help="Print a config.yml for a site that exists already.", no_args_is_help=True)


def _show(imported: "Imported") -> None:
    typer.echo(imported.text, nl=False)
    for remark in imported.remarks:
        typer.echo(remark.encode(errors="backslashreplace").decode(), err=True)


@app.command()
def slurm(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="slurm.conf, in place or copied with the files beside it.")
    ],
    slurm_version: SlurmRelease = None,
    prefix: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where a self-built Slurm lies on the hosts.")
    ] = None,
    config_dir: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the hosts keep slurm.conf, if not as usual.")
    ] = None,
) -> None:
    """Print a config.yml for an existing slurm.conf.

    Its Include files, gres.conf, cgroup.conf and topology.conf are read too.
    """
    from muster.importers.slurm import import_slurm
    from muster.slurm.version import SlurmVersion

    try:
        version = SlurmVersion.parse(slurm_version) if slurm_version else None
    except ValueError as error:
        raise InputError(f"--slurm-version: {error}") from None
    _show(import_slurm(file, version, prefix, config_dir))


@app.command()
def azhop(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="az-hop's config.yml.")],
    variables: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A variable that the file uses, such as subscription_id."),
    ] = None,
) -> None:
    """Print a config.yml for az-hop's queues, images, mounts and users."""
    from muster.importers.azhop import import_azhop

    values = {}
    for variable in variables or ():
        name, _, value = variable.partition("=")
        if not name or not value:
            raise InputError(f"--set {name}: expected NAME=VALUE")
        values[name] = value
    _show(import_azhop(file, values))
