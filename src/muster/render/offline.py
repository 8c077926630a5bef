"""What `muster render` writes: the files that follow from config.yml alone."""

from collections.abc import Iterator

from muster.render.facts import Facts
from muster.site.model import Site
from muster.slurm.hostlist import fold
from muster.slurm.version import DEFAULT, SlurmVersion


def render_site(site: Site, version: SlurmVersion | None = None) -> dict[str, str]:
    """By path below the output folder."""
    rendered: dict[str, str] = {}
    for cluster in site.clusters:
        facts = Facts(version or cluster.config.packages.slurm.version or DEFAULT)
        files = dict(cluster.scheduler.slurm_files(cluster.scheduler.slurm_config(cluster, facts)))
        for subject in cluster.registry.subjects:
            files |= subject.render(cluster, facts)
        rendered |= {f"{cluster.name}/{name}": text for name, text in files.items()}
    return rendered


def offline_notes(site: Site) -> Iterator[str]:
    for cluster in site.clusters:
        partial = [
            name
            for name, group in cluster.nodes.items()
            if not (group.memory and (group.cpus or (group.sockets and group.cores_per_socket)))
        ]
        if partial and cluster.config.defaults == "muster":
            yield (
                f"{cluster.name}: the file leaves out hardware of {fold(partial)}; these files have Slurm's defaults "
                "for it, and apply reads it from the hosts"
            )
