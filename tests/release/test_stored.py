"""What the release stored on hosts still loads whole, and keeps its names.

Only this file of tests/release imports private modules itself, and so follows them when they move.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from muster.clouds.cyclecloud.plan.state import ArrayState
from muster.plan.state import hardware_to_dict, read_state
from muster.schedulers.managed.operations.archives import read_about
from plugins.module_utils import controller_state, files, manifest
from plugins.module_utils.records import archive
from tests.release.interface import BACKUP, SITE, lost, recorded, resource_names
from tests.support.model_site import ModelSite

WRITTEN = BACKUP.parent


@pytest.fixture
def written_files(monkeypatch):
    """What the host agent writes, by name. It would take root to give them their owner."""
    written = {}
    monkeypatch.setattr(files, "write", lambda contents: written.update({item.path: item.data for item in contents}))
    return written


def test_the_controllers_state_loads_whole():
    text = (WRITTEN / "state.json").read_text()
    stored, state = json.loads(text), read_state(text)
    loaded = {
        "format": 1,
        "began_bare": state.fresh_install,
        "applied": state.applied,
        "attempt": state.attempt,
        "charge": state.managed.to_dict(),
        "leaving": state.leaving.to_dict(),
        "hardware": hardware_to_dict(state.hardware),
        "partitions": state.partitions,
        "memory": state.subject_state,
    }
    assert json.loads(json.dumps(loaded)) == stored
    assert state.leaving.queues == {"leaving", "cc"}
    cyclecloud = stored["memory"]["cyclecloud"]
    assert ArrayState.from_dict(cyclecloud).to_dict().items() >= cyclecloud.items()


def test_a_state_with_an_unverified_switch_loads():
    """No finished run leaves this key filled."""
    attempt = read_state('{"format": 1, "attempt": {"cost": "RECONFIGURE", "served": true}}').attempt
    assert (attempt.cost.name, attempt.served) == ("RECONFIGURE", True)


@pytest.mark.parametrize("host", ["ctl", "gpu1"])
def test_a_hosts_manifest_loads_whole(host, tmp_path, monkeypatch):
    stored = Path(shutil.copyfile(WRITTEN / f"{host}.host.json", tmp_path / "host.json"))
    monkeypatch.setattr(manifest, "HOME", str(tmp_path))
    assert manifest.Manifest().to_dict().items() >= json.loads(stored.read_text()).items()


def test_a_backup_gives_back_its_keys_and_state(tmp_path, monkeypatch, written_files):
    """With MUSTER_LONG=1, the takeover's test restores all of it on a lab."""
    about = read_about(BACKUP)
    assert (about.cluster, str(about.slurm)) == ("rich", "22.05")
    monkeypatch.setattr(controller_state, "SECRETS", str(tmp_path / "secrets"))
    monkeypatch.setattr(archive, "HISTORY", str(tmp_path / "history"))
    archive.restore_keys(str(BACKUP), "restoring")
    restored = {path.removeprefix(f"{manifest.HOME}/"): data for path, data in written_files.items()}
    with tarfile.open(BACKUP) as backup:
        members = {member.name: backup.extractfile(member).read() for member in backup if member.isfile()}
    state = json.loads(members["state.json"])
    state["memory"]["restoring"] = True
    assert json.loads(restored.pop("state.json")) == state
    assert restored == {name: data for name, data in members.items() if name.startswith("secrets/")} != {}


def resources(folder):
    """The names in each host's host.json, once the roles have run on the model of a site."""
    site = ModelSite(folder)
    shutil.copy(SITE.with_name("without_clouds.yml"), site.path)
    site.secrets["database"] = b"text"
    site.hosts["gpu1"].hardware["gpus"] = [{"vendor": "nvidia", "file": f"/dev/nvidia{card}"} for card in range(2)]
    site.apply(tags=("hosts",))
    return resource_names({name: site.hosts[name].roles for name in ("ctl", "gpu1")})


def test_roles_and_their_resources_keep_their_names(tmp_path):
    """A host undoes what it has on record under a name that is no longer wanted."""
    assert lost(recorded("resources"), resources(tmp_path)) == []
