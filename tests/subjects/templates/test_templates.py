import re
from pathlib import Path

import pytest

from muster.render.offline import render_site
from muster.schedulers.managed.render.declared import SHAPING
from tests.support.folders import HEAD, Folder
from tests.support.model_proof import BREAKS_JOBS
from tests.support.model_site import CONF, pending, steps

SLURM_CONF = '{% include "muster/slurm/slurm.conf.j2" %}\n# Ours.\n'
SITE = f"{HEAD}queues: [{{name: q, nodes: n1}}]\nhealth: true\ntemplates: mine\n"


def override(site, files, **queues):
    Folder(site.path.with_name("mine")).write(files)
    site.declare({"templates": "mine"}, **(queues or {"a": "n[1-2]", "b": "n3"}))


def test_slurm_conf_is_planned_by_what_it_says_and_written_as_it_is(site):
    override(site, {"slurm/slurm.conf.j2": SLURM_CONF + "KillWait=41\n"})
    outcome = site.apply()
    assert steps(outcome, "change-setting") == [("change-setting", "KillWait")] and outcome["proof"][0]["proved"]
    assert site.hosts["n1"].texts[CONF].endswith("# Ours.\nKillWait=41\n") and site.plan()["steps"] == []


def test_its_settings_hold_while_a_queue_drains(site):
    job = site.slurm.submit("b")
    override(site, {"slurm/slurm.conf.j2": SLURM_CONF + "KillWait=41\n"}, a="n[1-2]")
    assert "b" in pending(site.apply()) and "KillWait=41" in site.files[CONF] and site.plan()["steps"] == []
    site.slurm.finish(job)
    site.apply()
    assert site.files[CONF].count("KillWait") == 1 and "# Ours." in site.files[CONF]


def test_what_would_end_jobs_is_refused_from_a_template_too(site):
    job = site.slurm.submit("a")
    text = '{% filter replace("cons_tres", "linear") %}' + SLURM_CONF + "{% endfilter %}"
    override(site, {"slurm/slurm.conf.j2": text})
    outcome = site.apply()
    assert (outcome["refusals"] or outcome["pending"]) and "linear" not in site.files[CONF] and job in site.slurm.active


@pytest.mark.parametrize(
    "files",
    [{"slurm/slurm.conf.j2": f"{SLURM_CONF}TaskProlog={BREAKS_JOBS}\n"}, {"daemons/slurmd.service.j2": BREAKS_JOBS}],
)
def test_one_that_breaks_jobs_is_put_back(site, files):
    before = {name: dict(host.texts) for name, host in site.hosts.items()}
    override(site, files)
    assert site.apply()["exit_code"] == 1
    assert {name: host.texts for name, host in site.hosts.items()} == before


def test_a_file_as_windows_saves_it(folder):
    files = {"config.yml": SITE, "mine/slurm/cgroup.conf.j2": b"\xef\xbb\xbfConstrainCores=no\r\n"}
    assert render_site(folder.site(files))["north/cgroup.conf"] == "ConstrainCores=no\n"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("rest/check.j2", "\n{% if %}", "mine/rest/check.j2:2: Expected an expression"),
        (
            "daemons/slurmd.service.j2",
            "\n{{ comand }}",
            "slurmd.service.j2:2: UndefinedError: 'comand' is undefined",
        ),
        ("slurm/slurm.conf.j2", SLURM_CONF + "KillWait", "expected Key=value"),
        ("slurm/slurm.conf.j2", SLURM_CONF + "KilWait=1", "did you mean KillWait"),
        ("slurm/slurm.conf.j2", SLURM_CONF + "TreeWidth=1", "TreeWidth is set again"),
        ("slurm/slurm.conf.j2", SLURM_CONF + "Include x.conf", "a template may include no file"),
        ("slurm/slurm.conf.j2", SLURM_CONF + "SlurmdPort=7000", "SlurmdPort is changed, but more than slurm.conf"),
        ("slurm/slurm.conf.j2", SLURM_CONF + "NodeName=x", "the controllers or nodes differ"),
        ("slurm/slurm.conf.j2", "ClusterName=north", "HealthCheckProgram is changed, but the role health needs it"),
    ],
)
def test_validate_refuses(folder, name, text, said):
    errors = folder.errors({"config.yml": SITE, f"mine/{name}": text})
    assert errors.startswith("config.yml:5: templates: ") and said in errors


def test_a_template_in_the_wrong_place_is_not_passed_over(folder):
    assert "cannot read" in folder.errors({"config.yml": SITE})
    warnings = "\n".join(folder.site({"mine/slurm.conf.j2": "", "mine/motd.j2": ""}).warnings)
    assert "did you mean slurm/slurm.conf.j2?" in warnings and "motd" not in warnings


def test_every_option_that_is_read_from_the_file_is_kept_from_templates():
    sources = (path.read_text() for path in (Path(__file__).parents[3] / "src").rglob("*.py"))
    read = {key for text in sources for key in re.findall(r'(?:own_setting|passed_through)\([\w.]+, "(\w+)"', text)}
    # The first is no setting but the controllers' lines, and a role that wants the second has it among its own.
    # Of the third, `why` only names the line. The fourth is like the second. The fifth only silences a warning.
    harmless = {"SlurmctldHost", "HealthCheckProgram", "Licenses", "MailProg", "TopologyParam"}
    assert "SlurmdPort" in read and read - SHAPING == harmless
