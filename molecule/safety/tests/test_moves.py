"""The controller, its state and its ports move only where no job and no drain is lost."""

import re

from tests.support.site import actions, eventually

MOVED = "/var/lib/slurm/moved"


def test_the_controller_does_not_move_from_under_a_job_whatever_the_flags(site):
    job = site.start_blocked()
    key = site.host("n1").file("/etc/munge/munge.key").sha256sum
    text = site.path.read_text()
    with site.editing() as config:
        config["controller"] = "lg"
    for flags in ((), ("--adopt", "--allow-mass-removal", "--force", "a")):
        said = site.apply(*flags, expect=1).output
        assert "to the controller ctl" in said and "muster restore" in said
    assert not site.host("lg").service("slurmctld").is_running
    assert site.host("n1").file("/etc/munge/munge.key").sha256sum == key
    site.path.write_text(text)
    site.finish(job)


def test_a_port_waits_for_the_job_of_a_host_that_has_left_the_file(site):
    with site.editing() as config:
        config["queues"] = [{"name": "a", "nodes": "n1"}, {"name": "b", "nodes": "n2"}]
    site.apply()
    job = site.start_blocked("-p", "b")
    with site.editing() as config:
        del config["queues"][1]
    site.apply()
    with site.editing() as config:
        config["slurm"]["SlurmdPort"] = "6828"
    assert {item["target"]: item["jobs"] for item in site.plan()["pending"]} == {"b": [job], "SlurmdPort": [job]}
    site.apply()
    assert site.controller.check_output(f"runuser -u ada -- srun --chdir=/ --overlap --jobid={job} hostname") == "n2"
    site.host("n2").check_output(f"touch /var/tmp/go-{job}")
    site.await_state(job, "COMPLETED")
    site.apply()
    assert re.search(r"SlurmdPort += 6828", site.controller.check_output("scontrol show config"))
    site.await_state(site.submit("srun true"), "COMPLETED")


def test_a_port_waits_for_an_srun_that_is_queued(site):
    controller, listing = site.controller, "squeue -h -n waiting -o %i"
    controller.check_output("scontrol update NodeName=n[1-2] State=DRAIN Reason=fan")
    controller.check_output("systemd-run --uid=ada srun --chdir=/ --job-name=waiting true")
    eventually(lambda: controller.check_output(listing), "the srun's job")
    job, batch = controller.check_output(listing), site.submit("true")
    with site.editing() as config:
        config["slurm"]["SlurmdPort"] = "6828"
    assert {item["target"]: item["jobs"] for item in site.plan()["pending"]} == {"SlurmdPort": [job]}
    site.apply()
    controller.check_output("scontrol update NodeName=n[1-2] State=RESUME")
    for each in (job, batch):
        site.await_state(each, "COMPLETED")


def test_the_state_moves_along_and_back_over_what_it_left(site):
    controller = site.controller

    def assert_kept(reason, last_job):
        assert site.node_state("n2") == f"drained {reason}"
        assert "ReservationName=course" in controller.check_output("scontrol show reservation")
        job = site.submit("true", "--time=5")
        assert int(job) > int(last_job)
        site.await_state(job, "COMPLETED")
        return job

    job = site.submit("true")
    site.await_state(job, "COMPLETED")
    controller.check_output("scontrol update NodeName=n2 State=DRAIN Reason=fan")
    controller.check_output(
        "scontrol create reservation ReservationName=course Nodes=n1 Users=ada StartTime=now+7days Duration=60"
    )
    text = site.path.read_text()
    with site.editing() as config:
        config["slurm"]["StateSaveLocation"] = MOVED
    assert ("move-state", MOVED) in actions(site.plan())
    site.apply()
    assert MOVED in controller.check_output("scontrol show config")
    job = assert_kept("fan", job)

    controller.check_output("scontrol update NodeName=n2 State=DRAIN Reason=disk")
    site.path.write_text(text)
    site.apply()
    assert_kept("disk", job)
    controller.check_output("scontrol delete ReservationName=course && scontrol update NodeName=n2 State=RESUME")


def test_the_state_goes_to_root_and_another_folder_and_back(site):
    site.await_no_jobs()
    text, first = site.path.read_text(), site.submit("true", "--mem=50")
    site.await_state(first, "COMPLETED")
    site.await_no_jobs()
    with site.editing() as config:
        config["slurm"] |= {"SlurmUser": "root", "StateSaveLocation": "/var/spool/roots"}
    site.apply()
    site.path.write_text(text)
    site.apply()
    job = site.submit("true", "--mem=50")
    site.await_state(job, "COMPLETED")
    assert int(job) > int(first)
    assert site.controller.file("/var/log/slurm/slurmctld.log").contains(f"JobId={job} ")
