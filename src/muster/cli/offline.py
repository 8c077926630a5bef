"""The commands that touch no host. Each imports only what it needs, so that all start at once."""

import json
from pathlib import Path
from typing import Annotated

import typer

from muster.cli.common import Clusters, Config, Json, tell
from muster.run.wording import count

SlurmRelease = Annotated[str | None, typer.Option(metavar="RELEASE", help="The release of Slurm, such as 24.11.")]


def validate(config: Config, slurm_version: SlurmRelease = None) -> None:
    """Check the file, and report all that is wrong with it."""
    from muster.run.preview import preview

    result = preview(config, None, slurm_version)
    for remark in result.remarks:
        tell(remark)
    for cluster in result.site.clusters:
        size = f"{count(len(cluster.queues), 'queue')}, {count(len(cluster.nodes), 'node')}"
        print(f"{config}: {cluster.name} is valid: {size}")


def render(
    config: Config,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Each cluster gets a folder in it.", show_default=False)],
    slurm_version: SlurmRelease = None,
) -> None:
    """Write Slurm's files and the CycleCloud template, from the file alone."""
    from muster.run.preview import preview

    result = preview(config, out, slurm_version)
    for remark in result.remarks:
        tell(remark)
    print("\n".join(map(str, result.files)))


def show(config: Config, cluster: Clusters = None, as_json: Json = False) -> None:
    """Print the file with every default filled in and every secret masked."""
    import yaml

    from muster.site.load import read_site
    from muster.site.show import resolved

    shown = resolved(read_site(config), cluster or ())
    print(
        json.dumps(shown, indent=2) if as_json else yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip()
    )


def schema() -> None:
    """Print the JSON Schema of config.yml, for editors."""
    from muster.config.schema import json_schema

    print(json.dumps(json_schema(), indent=2))
