"""The commands, and the one place where an error becomes a message."""

import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from muster import __version__
from muster.cli import backups, images, importing, init, lab, offline, operations, site, status
from muster.cli.common import tell
from muster.errors import MusterError

app = typer.Typer(
    help="Build a Slurm site from one config.yml, and keep it matching that file.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    *(init.init, offline.validate, offline.render, offline.show, offline.schema, site.plan, site.apply, site.destroy),
    *(images.images, status.status, operations.maintain, operations.rotate_key, backups.backup, backups.restore),
)
for command in _COMMANDS:
    app.command()(command)
app.add_typer(lab.app, name="lab")
app.add_typer(importing.app, name="import")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"muster {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Commands are short, and each of these saves a tenth of the start.
    gc.disable()
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    try:
        app()
    except MusterError as error:
        tell(str(error))
        sys.exit(error.exit_code)
