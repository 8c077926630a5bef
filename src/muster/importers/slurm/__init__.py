"""slurm.conf and the files beside it, as a config.yml that renders the same cluster."""

import os
from pathlib import Path

from muster.errors import InputError
from muster.importers.result import Imported, checked_text, given
from muster.importers.slurm import hosts
from muster.importers.slurm.files import SiteFiles
from muster.importers.slurm.nodes import node_groups
from muster.importers.slurm.options import Carrier, earliest_release
from muster.importers.slurm.places import place_of
from muster.importers.slurm.queues import queues
from muster.importers.slurm.self_check import self_check
from muster.slurm.reader import read_with_notes
from muster.slurm.values import lines_of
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
        "slurm": given({"SlurmctldHost": written}) | {key: _listed(key, value) for key, value in settings.items()},
        "cgroup": carrier.options("cgroup", config.cgroup),
        "gres_conf": [line for pairs in config.shared_gres if (line := _gres_line(dict(pairs), carrier))],
        "power_actions": [
            {"name": name, **{key.lower(): value for key, value in rest}} for (_, name), *rest in config.power_actions
        ],
    }
    text, site = checked_text(values, str(path), lambda key_path, cause: place_of(key_path, cause, values, reading))
    remarks += [*files.unread(), *self_check(config, site.clusters[0], carrier.target)]
    shown = (remark.replace(f"{main.parent}/", "") for remark in (*files.remarks, *remarks))
    return Imported(text, tuple(dict.fromkeys(shown)))


def _listed(key: str, value: str) -> str | list[str]:
    lines = lines_of(key, value)
    return lines if len(lines) > 1 else value


def _gres_line(options: dict[str, str], carrier: Carrier) -> dict[str, str]:
    nodes = given({"NodeName": options.pop("NodeName", None)})
    return nodes | carried if (carried := carrier.options("gres", options)) else {}
