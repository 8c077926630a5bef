"""The way that the refusal of a new `controller:` names."""

import os

import pytest


@pytest.mark.skipif(not os.environ.get("MUSTER_LONG"), reason="takes minutes; set MUSTER_LONG=1")
def test_backup_and_restore_move_the_controller_with_its_jobs_and_drains(site, tmp_path):
    held = site.submit("srun true", "--hold")
    site.controller.check_output("scontrol update NodeName=n2 State=DRAIN Reason=fan")
    for old, new, flags in (("ctl", "lg", ()), ("lg", "ctl", ("--overwrite",))):
        site.muster("backup", "--to", tmp_path / old)
        (archive,) = (tmp_path / old).iterdir()
        with site.editing() as config:
            config["controller"] = new
        assert "another slurmctld" in site.muster("restore", "--from", archive, *flags, expect=1).output
        site.host(old).check_output("systemctl disable --now slurmctld")
        site.muster("restore", "--from", archive, *flags)
        assert f"at {new} is UP" in site.host("n1").check_output("scontrol ping")
        assert (site.job(held), site.node_state("n2")) == ("PENDING", "drained fan")
        site.await_state(site.submit("srun true"), "COMPLETED")
    site.controller.check_output(f"scontrol release {held} && scontrol update NodeName=n2 State=RESUME")
    site.await_state(held, "COMPLETED")
