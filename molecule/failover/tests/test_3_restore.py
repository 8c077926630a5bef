import tarfile

from tests.support.site import eventually


def test_a_wiped_controller_is_restored_with_its_pending_jobs_and_history(site, tmp_path):
    def history():
        return site.controller.check_output(f"sacct -a -X -n -P -j {ended} -o JobName,State")

    ended = site.submit("true", "--job-name=ended")
    eventually(lambda: history() == "ended|COMPLETED", "its record")
    held = site.submit("echo restored", "--hold")
    output = site.muster("backup", "--to", tmp_path / "out", "--cluster", "north", "-vvvv").output
    (archive,) = (tmp_path / "out").iterdir()
    assert archive.stat().st_mode & 0o777 == 0o600
    with tarfile.open(archive) as members:
        assert members.extractfile("secrets/database").read().decode() not in output

    site.lab.remove_host("ctl1")
    site.host("ctl2").check_output("systemctl stop slurmctld && rm -r /var/lib/muster-lab/shared/slurmctld-north")
    site.lab_up()
    site.muster("restore", "--from", archive)

    assert (site.job(held), history()) == ("PENDING", "ended|COMPLETED")
    site.controller.check_output(f"scontrol release {held}")
    site.await_state(held, "COMPLETED")
    assert site.host("ctl2").file(f"/tmp/job-{held}.out").content_string == "restored\n"
    assert site.controller.check_output("scontrol ping").count(" is UP") == 2
