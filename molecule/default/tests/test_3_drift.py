from muster.paths import collection_root
from tests.support.site import actions


def test_drift_is_shown_and_mended_and_an_admins_drain_stays(site, assert_hides_munge_key):
    good = site.slurm_files("login")
    site.host("login").check_output("echo MaxJobCount=77 >> /etc/slurm/slurm.conf")
    site.host("n1").check_output("systemctl stop slurmd && chmod 644 /etc/munge/munge.key")
    site.controller.check_output("scontrol update PartitionName=a MaxTime=5")
    site.controller.check_output("scontrol update NodeName=n2 State=DRAIN Reason='new fan'")

    plan = site.plan("--exit-code", expect=3)
    assert actions(plan) == {
        ("write-file", "/etc/slurm/slurm.conf"),
        ("write-file", "/etc/munge/munge.key"),
        ("start", "slurmd"),
        ("change-queue", "a"),
        ("reconfigure", "slurmctld"),
    }
    checked = site.playbook("site", "--check", "--diff").output
    assert "-MaxJobCount=77" in checked
    assert site.slurm_files("login") != good

    output = site.playbook("site", "--diff", "-vvv").output
    assert_hides_munge_key(output)
    assert site.slurm_files("login") == good
    assert site.controller.check_output("sinfo -h -p a -o %l") == "infinite"
    assert site.node_state("n1") == "idle none"
    assert site.node_state("n2") == "drained new fan"
    site.controller.check_output("scontrol update NodeName=n2 State=RESUME")


def test_a_limited_run_writes_the_same_files_and_refuses_to_change_shared_ones(site):
    good = site.slurm_files("login")
    site.host("login").check_output("rm /etc/slurm/slurm.conf")
    site.playbook("site", "-i", collection_root() / "inventories/muster.yml", "--limit", "login")
    assert site.slurm_files("login") == good

    with site.editing() as config:
        config["queues"][0]["max_time"] = "1h"
    assert "without --limit" in site.apply("--limit", "login", expect=1).stderr
    assert site.slurm_files("login") == good


def test_a_dead_controller_is_started_again(site):
    site.controller.check_output("systemctl kill --signal=KILL slurmctld")
    assert "start  slurmctld" in site.apply().stdout
    assert site.queues() == {"a": "up"}
