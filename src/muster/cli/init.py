"""`muster init`."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from muster.errors import InputError
from muster.paths import collection_root

SCHEMA = "config.schema.json"


class Kind(StrEnum):
    SERVER = "server"
    CLUSTER = "cluster"
    AZURE = "azure"
    CYCLECLOUD = "cyclecloud"


def init(
    kind: Annotated[
        Kind,
        typer.Argument(
            metavar="KIND", help="One GPU server, a cluster of your own hosts, or a cluster with cloud queues."
        ),
    ] = Kind.SERVER,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")] = Path("config.yml"),
) -> None:
    """Write a config.yml to start from.

    Beside it goes config.schema.json, with which editors complete and check the file.
    """
    from muster.config.schema import json_schema
    from muster.registry import REGISTRY

    example = (collection_root() / "inventories" / "examples" / kind / "config.yml").read_text()
    try:
        with out.open("x") as file:
            file.write(f"# yaml-language-server: $schema={SCHEMA}\n{example}")
        out.with_name(SCHEMA).write_text(json.dumps(json_schema(REGISTRY.schema), indent=2) + "\n")
    except FileExistsError:
        raise InputError(f"{out} exists already; name another file with --out") from None
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    key = ", and your SSH public key beside it as admin.pub" if kind is Kind.AZURE else ""
    print(f"Wrote {out}. Put your own names in it{key}. Next: muster plan {out}")
