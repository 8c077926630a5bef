"""az-hop's config.yml as Muster's, with the names of its cluster, queues and node arrays kept."""

from collections.abc import Mapping
from pathlib import Path

from muster.config.document import read_document
from muster.config.problems import ConfigError
from muster.importers.azhop import site
from muster.importers.azhop.queues import Queues
from muster.importers.azhop.source import Source
from muster.importers.result import Imported, finish, given
from muster.site.load import read_input
from muster.slurm.version import OLDEST, SlurmVersion


def import_azhop(path: Path, variables: Mapping[str, str] = {}) -> Imported:
    document = read_document(read_input(path), str(path), needs="az-hop's queues")
    # Ansible takes the last of two equal keys, and Muster will not guess that this was meant.
    if document.faults:
        raise ConfigError(document.faults)
    source = Source(document, variables)
    queues = Queues(source).read()
    runs_slurm = source.text("queue_manager").lower() == "slurm"
    controller = source.text("scheduler", "name") or "scheduler"
    if not runs_slurm:
        source.remark(
            ("queue_manager",),
            f"this site ran OpenPBS, and gets Slurm: a new cluster with {controller} as its controller. "
            "PBS jobs, scripts and node arrays do not carry over",
        )
    if source.flag("slurm", "accounting_enabled"):
        source.remark(("slurm", "accounting_enabled"), "not carried over; the site's own slurmdbd stays as it is")
    version = _version(source) if runs_slurm else None
    values = {
        "name": source.text("slurm", "cluster_name") or "slurm1",
        "controller": controller,
        "ssh": given({"user": source.text("admin_user")}),
        "packages": {"slurm": given({"version": version, "uid": site.SLURM_ID})},
        "reconcile": given({"keep": queues.logins}),
        "cyclecloud": site.cyclecloud(source, runs_slurm),
        "queues": queues.entries,
        "images": [{"name": name, "id": image} for name, image in queues.images.items()],
        "storage": list(site.storage(source)),
        **site.accounts(source),
    }
    return finish(values, source.listing(), str(path))


def _version(source: Source) -> str | None:
    path = ("slurm", "slurm_version")
    if not (text := source.text(*path)):
        return None
    try:
        version = SlurmVersion.parse(text)
    except ValueError as error:
        raise source.error(path, str(error)) from None
    if version >= OLDEST:
        return str(version)
    source.remark(path, f"Slurm {version} can keep driving the arrays; Muster's own controller needs {OLDEST} or later")
    return None
