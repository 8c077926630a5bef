"""Print as JSON what the Muster that Python imports renders: `python -m tests.release.render_all FILE...`.

A file is a config.yml, or a slurm.conf that is imported first.
"""

import json
import sys
import tempfile
from pathlib import Path

import muster
from muster.errors import MusterError
from muster.importers.slurm import import_slurm
from muster.render.offline import render_site
from muster.site.load import read_site
from muster.slurm.version import SlurmVersion

RELEASES = ("default", "22.05")


def rendered(config):
    site = read_site(config)
    versions = {name: None if name == "default" else SlurmVersion.parse(name) for name in RELEASES}
    return {f"{name}/{path}": text for name in RELEASES for path, text in render_site(site, versions[name]).items()}


def outcome(source, scratch):
    try:
        if source.name != "slurm.conf":
            return rendered(source)
        (scratch / "config.yml").write_text(import_slurm(source).text)
        return rendered(scratch / "config.yml")
    except MusterError as error:
        return {"refused": str(error)}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sites = {source: outcome(Path(source), Path(folder)) for source in sys.argv[1:]}
    json.dump({"package": muster.__file__, "sites": sites}, sys.stdout)
