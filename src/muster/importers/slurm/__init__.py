"""slurm.conf and the files beside it, as a config.yml that renders the same cluster."""

import os
from pathlib import Path

from muster.errors import InputError
from muster.importers.result import Imported, finish, given
from muster.importers.slurm import hosts
from muster.importers.slurm.files import SiteFiles
from muster.importers.slurm.nodes import node_groups
from muster.importers.slurm.options import Carrier, earliest_release
from muster.importers.slurm.queues import queues
from muster.slurm.reader import read_with_notes
from muster.slurm.version import DEFAULT, OLDEST, SlurmVersion

UNNAMED = "cluster"


def import_slurm(
    path: Path, version: SlurmVersion | None = None, prefix: str | None = None, config_dir: str | None = None
) -> Imported:
    if version and version < OLDEST:
        raise InputError(f"Slurm {version} is too old; name the release that the site will run, {OLDEST} or later")
    main = Path(os.path.abspath(path / "slurm.conf" if os.path.isdir(path) else path))
    files = SiteFiles(main)
    config, reading = read_with_notes(files, str(main.parent), main.name)
    for present, what in ((config.controllers, "SlurmctldHost"), (config.partitions, "PartitionName")):
        if not present:
            raise InputError(f"{main}: has no {what} line; is this the site's whole slurm.conf?")
    remarks = reading.notes
    carrier = Carrier(reading, version or earliest_release(config), is_stated=version is not None)
    if version is None and carrier.target > DEFAULT:
        version = carrier.target
        remarks.append(f"{main}: needs Slurm {version} or later; check packages.slurm.version")
    if prefix is None and (prefix := files.prefix()):
        config_dir = config_dir or (None if main.parent == Path(prefix, "etc") else str(main.parent))
        remarks.append(f"{main}: belongs to the Slurm under {prefix}; Muster will use that, and install none")
    settings = carrier.settings(config.settings)
    if not settings.get("ClusterName"):
        remarks.append(f"{main}: has no ClusterName; set name: to what `scontrol show config` says, not {UNNAMED}")
    name = settings.pop("ClusterName", "") or UNNAMED
    if "enable_configless" in settings.get("SlurmctldParameters", "").lower():
        carrier.remark("slurm", "SlurmctldParameters", "if the nodes run without local files, add configless: true")
    controllers, addresses, written = hosts.controllers(config)
    installation = given({"version": version and str(version), "prefix": prefix, "config_dir": config_dir})
    values = {
        "name": name,
        "defaults": "slurm",
        "controller": controllers if len(controllers) > 1 else controllers[0],
        "addresses": hosts.folded_addresses(addresses),
        "packages": given({"slurm": installation}),
        "nodes": list(node_groups(config, carrier)),
        "topology": hosts.topology(config, remarks),
        "queues": list(queues(config, carrier)),
        "slurm": given({"SlurmctldHost": written}) | settings,
        "cgroup": carrier.options("cgroup", config.cgroup),
    }
    shown = (remark.replace(f"{main.parent}/", "") for remark in (*files.remarks, *remarks, *files.unread()))
    return finish(values, shown, str(path))
