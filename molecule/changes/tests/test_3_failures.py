import pytest

from tests.support.site import eventually


@pytest.fixture
def job(site):
    """A job that runs throughout the test, after which the file is as it was."""
    text, job = site.path.read_text(), site.start_blocked("--nodelist=n1", "--mem=50")
    yield job
    site.path.write_text(text)
    site.finish(job)


def test_a_setting_that_stops_slurmctld_fails_the_run_and_the_old_files_return(site, job):
    good = site.slurm_files("ctl")
    with site.editing() as config:
        # The plugin is there, and its script is not.
        config["slurm"]["JobSubmitPlugins"] = "lua"
    assert "job_submit/lua" in site.apply(expect=1).stderr
    assert [site.slurm_files(host) for host in ("ctl", "n1", "n2")] == [good] * 3
    assert site.controller.check_output("scontrol ping").endswith("UP")
    assert site.job(job) == "RUNNING"


def test_a_change_that_would_end_the_job_and_a_new_name_are_refused(site, job):
    with site.editing() as config:
        config["slurm"]["SelectType"] = "select/linear"
    assert f"would end job {job}" in site.apply(expect=1).stderr
    with site.editing() as config:
        config["name"] = "other"
    assert "would not start on its saved state" in site.apply(expect=1).stderr


def test_a_second_apply_is_refused_with_the_holders_name_until_that_one_is_killed(site, job):
    first_file = site.config()
    with site.editing() as config:
        config["queues"][0]["nodes"] = "n2"
    with site.started("apply", "--wait", "10m") as first:
        assert any("wait n1" in line for line in first.stderr)
        assert "another apply holds this cluster: root@" in site.apply(expect=1).stderr
    site.write(first_file)
    assert "resume-node" in site.apply().stdout


def test_a_full_disk_leaves_no_half_written_file_and_an_unreachable_node_stops_nobody(site, job):
    good, node = site.slurm_files("n1"), site.host("n1")
    node.check_output("cp -a /etc/slurm /tmp/slurm && mount -t tmpfs -o size=64k full /etc/slurm")
    node.run("cp -a /tmp/slurm/. /etc/slurm; cat /dev/zero > /etc/slurm/filler")
    site.lab.stop_host("n2")
    site.add_queue("b", "n1")
    said = site.apply(expect=1).stderr
    assert "n1: could not write /etc/slurm/slurm.conf: No space left on device" in said
    assert "n2: cannot be reached" in said
    assert site.slurm_files("n1") == good
    assert node.check_output("ls -A /etc/slurm") == node.check_output("(ls -A /tmp/slurm; echo filler) | sort")
    assert site.queues() == {"a": "up", "b": "up"}

    node.check_output("umount /etc/slurm")
    site.lab.start_host("n2")
    site.apply()
    assert [site.slurm_files(host) for host in ("n1", "n2")] == [site.slurm_files("ctl")] * 2


def test_a_configless_node_that_starts_while_the_controller_is_away_joins_when_it_is_back(site, job):
    with site.editing() as config:
        config["configless"] = True
    site.apply()
    node = site.host("n2")
    # First, as a stopping controller can send a late reconfigure, during which slurmd misses a SIGTERM.
    node.check_output("systemctl stop slurmd")
    site.controller.check_output("systemctl stop slurmctld")
    node.check_output("systemctl start --no-block slurmd")
    eventually(lambda: node.check_output("systemctl show --value -p NRestarts slurmd") != "0", "a failed start")
    site.controller.check_output("systemctl start slurmctld")
    # A job that is sent to n2 before its slurmd is back fails to launch, and may start again only minutes later.
    registered = "scontrol show node n2 | grep 'SlurmdStartTime=[0-9]'"
    eventually(lambda: site.controller.run(registered).succeeded, "n2's registration")
    site.await_state(site.submit("true", "--nodelist=n2"), "COMPLETED")


def test_clients_that_a_killed_run_held_back_get_through_by_themselves(site, job):
    """This nft never ends a hold, as a killed run would not."""
    site.apply()
    hosts = ("ctl", "n2")
    for host in hosts:
        site.upload(host, "/usr/local/sbin/nft", '#!/bin/sh\n[ "$1" = --file ] && exec /usr/sbin/nft "$@"\n')
        site.host(host).check_output("chmod +x /usr/local/sbin/nft")
    site.host("n2").check_output("echo >>/etc/systemd/system/slurmd.service")
    site.add_queue("held", "n2")
    said = site.apply().stdout
    for host in hosts:
        site.host(host).check_output("rm /usr/local/sbin/nft")
    assert "reconfigure  slurmctld" in said
    in_place = site.controller.check_output("sinfo -V").split()[1] < "23.11"
    held = [site.host(host).check_output("nft list tables") for host in hosts]
    assert held == ["table inet muster_slurmctld" if in_place else "", "table inet muster_slurmd"]
    site.await_state(site.submit("srun true", "-p", "held"), "COMPLETED")


def test_systemd_never_had_to_kill_a_slurmd(site):
    """Some of the restarts above came while slurmd was reading its files again."""
    for node in ("n1", "n2"):
        log = site.host(node).check_output("journalctl --unit=slurmd --output=short-precise")
        assert "Stopped slurmd" in log
        before, killed, _ = log.partition("timed out. Killing")
        assert not killed, before[-2000:]
