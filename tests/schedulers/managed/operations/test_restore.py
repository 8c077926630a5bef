import io
import json
import os
import tarfile

import pytest

from muster.errors import InputError
from muster.schedulers.managed.operations.archives import read_about
from muster.subjects.munge.resources import KEY_FILE
from tests.support.model_site import Killed, said


def write_archive(path, **about):
    members = {"about.json": json.dumps({"format": 1, "cluster": "alpha", "slurm": "22.05"} | about).encode()}
    with tarfile.open(path, "w:gz") as archive:
        for name, data in (members | {"slurm-state.tar": os.urandom(100_000)}).items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.fixture
def restore(pair, tmp_path):
    pair.back_up("")
    path = write_archive(tmp_path / "alpha.tar.gz")
    return lambda **variables: pair.apply(job="restore", **{"from": path} | variables)


@pytest.fixture
def wiped(pair, restore):
    pair.wipe_primary()
    pair.backup.units["slurmctld"]["active"] = False
    return pair


def test_apply_does_not_start_a_wiped_controller_empty_unasked(wiped):
    assert "muster restore" in said(wiped.apply(), "errors")
    assert wiped.secrets == {}
    assert wiped.apply(adopt=True)["exit_code"] == 0


def test_a_wiped_controller_gets_the_old_key_and_starts_after_its_state_is_back(wiped, restore):
    key = wiped.hosts["n1"].paths[KEY_FILE]["digest"]
    assert restore()["exit_code"] == 0
    assert [event for event in wiped.events if " " not in event][:3] == ["restore_keys", "restore_slurm", "restart"]
    assert wiped.controller.paths[KEY_FILE]["digest"] == wiped.hosts["n1"].paths[KEY_FILE]["digest"] == key
    assert wiped.backup.is_active("slurmctld") and wiped.apply()["steps"] == []


def test_a_restore_that_was_cut_off_is_finished_by_restore_alone(wiped, restore):
    def kill():
        if wiped.controller.packages:
            raise Killed

    wiped.meanwhile = kill
    assert restore() is None
    wiped.meanwhile = lambda: None
    assert "run `muster restore` again" in said(wiped.apply(), "errors")
    assert restore()["exit_code"] == 0


def test_a_cluster_that_is_there_is_overwritten_only_when_asked_and_is_archived_first(pair, restore):
    job = pair.slurm.submit("a")
    assert f"running on ctl with job {job.id}. " in said(restore(), "refusals")
    pair.kill_primary()
    assert "spare is in control" in said(restore(), "refusals")
    pair.backup.units["slurmctld"]["active"] = False
    assert "still has its cluster" in said(restore(), "refusals")
    assert pair.events == []
    pair.apply()
    pair.events.clear()
    assert restore(overwrite=True)["exit_code"] == 0
    assert pair.events[:5] == ["stop spare", "stop", "back_up", "restore_keys", "restore_slurm"]


@pytest.mark.parametrize(
    ("about", "cut", "error_text"),
    [
        ({"cluster": "beta"}, 0, "of the cluster beta"),
        ({"slurm": "24.11"}, 0, "cannot read the state of 24.11"),
        ({"format": 2}, 0, "a newer Muster"),
        ({}, 100, "cut off or damaged"),
    ],
)
def test_an_archive_that_does_not_fit_stops_nothing(pair, restore, tmp_path, about, cut, error_text):
    path = write_archive(tmp_path / "other.tar.gz", **about)
    os.truncate(path, path.stat().st_size - cut)
    assert error_text in said(restore(overwrite=True, **{"from": path}), "errors")
    assert pair.events == [] and pair.slurm.up


def test_another_kind_of_file_is_no_archive(pair):
    with pytest.raises(InputError, match="is not an archive"):
        read_about(pair.path)
