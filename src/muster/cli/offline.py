"""The commands that touch no host."""

import json
from pathlib import Path
from typing import Annotated

import typer

from muster.cli.options import Clusters, Config, Json, SlurmRelease
from muster.cli.output import tell
from muster.text import count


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
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Where to write: each cluster gets a folder there.", show_default=False)
    ],
    slurm_version: SlurmRelease = None,
) -> None:
    """Write Slurm's files to a folder, without contacting a host.

    A cluster with CycleCloud queues also gets its template.
    """
    from muster.run.preview import preview

    result = preview(config, out, slurm_version)
    for remark in result.remarks:
        tell(remark)
    print("\n".join(map(str, result.files)))


def show(config: Config, cluster: Clusters = None, as_json: Json = False) -> None:
    """Print the file with defaults filled in and secrets masked."""
    import yaml

    from muster.site.load import read_site
    from muster.site.show import resolved

    shown = resolved(read_site(config), cluster or ())
    if as_json:
        print(json.dumps(shown, indent=2))
    else:
        print(yaml.safe_dump(shown, sort_keys=False, allow_unicode=True).rstrip())


def schema() -> None:
    """Print the JSON Schema of config.yml, for editors."""
    from muster.config.schema import json_schema
    from muster.registry import REGISTRY

    print(json.dumps(json_schema(REGISTRY.schema), indent=2))
