import time

import pytest

from plugins.module_utils.process import HostError
from plugins.module_utils.proof import logs, programs
from plugins.module_utils.slurm import Slurm


def test_only_errors_that_are_new_since_the_change_are_shown():
    def line(age, text):
        return time.strftime(f"[%Y-%m-%dT%H:%M:%S.000] {text}", time.localtime(1e9 - age))

    lines = [
        line(60, "error: job 7 has no home"),
        line(0, "error: job 12 has no home"),
        line(0, "error: Node n1 appears to have a different slurm.conf than the slurmctld."),
        line(-1, "[3.batch] error: cannot find jobcomp plugin"),
        line(-2, "[4.batch] error: cannot find jobcomp plugin"),
        line(-2, "[5.0] error: *** STEP 5.0 ON n1 CANCELLED AT 2001-09-09T01:46:42 ***"),
        line(-2, "[6.0] error: *** STEP 6.0 ON n1 CANCELLED AT 2001-09-09T01:46:42 DUE to SIGNAL Terminated ***"),
        line(-2, "sched: no error here"),
        line(-3, "error: Node old-1 has vanished from configuration"),
        line(-3, "error: Invalid partition (legacy) for JobId=11"),
    ]
    assert len(logs.errors_since(lines, 1e9, {"old"})) == 3
    assert logs.errors_since(lines, 1e9, {"old-1", "legacy"}) == ["error: cannot find jobcomp plugin"]


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Only root may use runuser, so the test is made as whoever runs this."""
    attempt = programs.attempt
    monkeypatch.setattr(programs, "attempt", lambda argv: attempt(argv[4:] if argv[0] == "runuser" else argv))
    (tmp_path / "lib/slurm").mkdir(parents=True)
    (tmp_path / "lib/slurm/auth_munge.so").touch()
    slurm = Slurm({"prefix": str(tmp_path), "config_dir": "/absent", "controller_log": "", "node_log": ""})
    return lambda **given: programs.check(
        slurm, **{"programs": [], "plugins": [], "plugin_dir": "", "lenient": False} | given
    )


@pytest.mark.parametrize(
    ("text", "mode", "cause"),
    [
        (None, 0, "does not exist"),
        ("#!/bin/sh\n", 0o644, "slurm cannot execute"),
        ("#!/bin/sh\r\n", 0o755, "has Windows line ends"),
        ("#! /opt/perl -w\n", 0o755, "starts with /opt/perl, and that is missing"),
    ],
)
def test_a_program_that_cannot_run_is_named(check, tmp_path, text, mode, cause):
    path = tmp_path / "hook"
    if text:
        path.write_text(text, newline="")
        path.chmod(mode)
    with pytest.raises(HostError, match=f"Prolog names {path}, which {cause}"):
        check(programs=[["Prolog", str(path), "slurm"]])
    assert cause in check(programs=[["Prolog", str(path), "slurm"]], lenient=True)[0]["warning"]


def test_plugins_are_looked_for_beside_the_ones_that_slurm_needs(check, tmp_path):
    fit = [["Prolog", "/bin/true", "root"], ["Epilog", f"{tmp_path}/none/*", "root"]]
    assert check(programs=fit, plugins=[["AuthType", "auth/munge"]]) == []
    with pytest.raises(
        HostError,
        match=f"MpiDefault needs the plugin mpi/pmix_v3, and there is no mpi_pmix_v3.so in {tmp_path}/lib/slurm",
    ):
        check(plugins=[["MpiDefault", "mpi/pmix_v3"]])
