import subprocess

import pytest

from muster.schedulers.managed.safety.saved_state import CARRY, CHECK
from tests.support.effort import moments
from tests.support.model_site import CONF, said, steps

OLD, NEW = "/var/lib/slurm/slurmctld", "/srv/state"


@pytest.mark.parametrize("adopt", [False, True])
@pytest.mark.parametrize("controller", ["lg", "n1", "new", "lg,ctl"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_no_second_controller_starts_on_a_live_clusters_nodes(site, controller, adopt, by_hand):
    site.change(login="lg")
    site.apply()
    for host in site.hosts.values():
        if by_hand:
            host.controllers, host.roles = [], {}
            host.paths[CONF]["text"] = host.texts[CONF]
    site.controller, site.state, site.secrets, site.slurm.up = site.hosts[controller.split(",")[0]], "", {}, False
    site.change(controller=controller)
    outcome = site.apply(adopt=adopt)
    assert "to the controller ctl" in said(outcome, "errors") and "muster restore" in said(outcome, "errors")
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_node_of_another_cluster_is_asked_before_it_is_taken(site):
    site.hosts["n4"].controllers, site.hosts["n4"].units["slurmd"] = ["other"], {"active": True}
    site.change(nodes="n[1-2],n4")
    (check,) = (step for step in site.plan()["steps"] if step["action"] == "check-cluster")
    assert check["hosts"] == "n4"


def test_the_state_is_carried_while_the_controller_is_stopped(site):
    site.change(slurm={"StateSaveLocation": NEW})
    assert ("move-state", NEW) in steps(site.apply())
    assert site.scripts == [(CHECK, NEW, "alpha", True), (CARRY, OLD, NEW, "replace", False)]


def test_wherever_the_move_is_killed_the_controller_starts_on_the_latest_state(site):
    latest, load = {"folder": OLD}, site.slurm.load

    def checked_load(files, how):
        load(files, how)
        folder = site.slurm.config.settings["StateSaveLocation"]
        assert folder == latest["folder"] or (CARRY, latest["folder"], folder, "replace", False) in site.scripts
        latest["folder"] = folder
        site.scripts.clear()

    site.slurm.load = checked_load
    for moment in moments():
        site.change(slurm={"StateSaveLocation": f"/srv/{moment}"})
        site.kill_at(moment)
        finished = site.apply()
        site.meanwhile = lambda: None
        assert (site.apply()["exit_code"], latest["folder"]) == (0, f"/srv/{moment}")
        if finished:
            break


def fill(folder, text, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def sh(script, *arguments):
    return subprocess.run(["sh", "-c", script, "sh", *map(str, arguments)], capture_output=True, text=True, check=False)


def test_stale_state_is_set_aside_and_other_files_stay(tmp_path):
    own = ("node_state", "job_state.old", "clustername", "hash.1/job.1/script", "jwt_hs256.key")
    old = fill(tmp_path / "old", "live", *own, "mail/root")
    new = fill(tmp_path / "new dir", "stale", "node_state", "resv_state", "notes", ".muster-incoming/job_state")
    assert sh(CARRY, old, new, "replace").returncode == 0
    (aside,) = new.glob(".muster-replaced-*")
    stale = ("notes", f"{aside.name}/node_state", f"{aside.name}/resv_state")
    assert contents(new) == dict.fromkeys(own, "live") | dict.fromkeys(stale, "stale")
    assert len(contents(old)) == len(own) + 1


def test_a_second_path_to_the_same_folder_and_a_folder_that_may_not_be_replaced_are_left_alone(tmp_path):
    old, other = fill(tmp_path / "old", "live", "node_state"), fill(tmp_path / "other", "own", "node_state")
    (tmp_path / "link").symlink_to(old)
    assert sh(CARRY, old, tmp_path / "link", "replace").returncode == sh(CARRY, old, other, "").returncode == 0
    assert (contents(old), contents(other)) == ({"node_state": "live"}, {"node_state": "own"})


def test_another_clusters_folder_is_refused(tmp_path):
    assert sh(CHECK, fill(tmp_path, "alpha|123", "clustername"), "alpha").returncode == 0
    assert "the cluster alpha" in sh(CHECK, tmp_path, "beta").stderr
