import re
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from muster.errors import InputError
from muster.registry import REGISTRY
from muster.run.request import read_request
from muster.run.variables import check_variables, declared_options
from tests.support.site import run

ROOT = Path(__file__).parents[2]
JOBS = ["site", "reconcile", "status", "maintain", "rotate_key", "backup", "restore", "images", "destroy"]
DECLARED = {option.name for option in declared_options(REGISTRY)}


def refusal(job, inventory=None, **given):
    inventory, given = ({f"muster_{name}": value for name, value in each.items()} for each in (inventory or {}, given))
    request = read_request({"config": "config.yml", "muster_job": job} | inventory | given)
    try:
        check_variables(replace(request, from_inventory=frozenset(inventory.keys() - given)), REGISTRY)
    except InputError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("node", "did you mean muster_nodes?"),
        ("clusters", "did you mean muster_cluster?"),
        ("dry_run", "did you mean muster_plan_only?"),
        ("dryrun", "did you mean muster_plan_only?"),
        ("ADOPT", "did you mean muster_adopt?"),
        ("limit", "use Ansible's --limit"),
        ("colour", "give it a name without muster_"),
    ],
)
def test_an_unknown_option_is_refused_wherever_it_is_set(job, name, advice):
    for said in refusal(job, **{name: "x"}), refusal(job, {name: "x"}):
        assert said.startswith(f"muster_{name} is not an option") and advice in said


@pytest.mark.parametrize("empty", ["", " ", ",", None, [], {}])
@pytest.mark.parametrize("name", ["nodes", "cluster", "force", "rebuild", "batch"])
def test_an_empty_option_is_refused(name, empty):
    assert f"muster_{name} is empty" in refusal("maintain", **{name: empty})


def test_an_empty_lab_does_not_mean_the_real_site():
    with pytest.raises(InputError, match="lab is empty"):
        check_variables(read_request({"config": "config.yml", "lab": ""}), REGISTRY)


def test_an_inventorys_empty_default_passes_unless_it_would_mean_all():
    assert refusal("site", {"force": [], "move_jobs": {}, "wait": ""}) == ""
    assert "muster_nodes is empty" in refusal("maintain", {"nodes": []})
    assert "muster_cluster is empty" in refusal("destroy", {"cluster": None})


@pytest.mark.parametrize("given", [{"nodes": "n1"}, {"batch": 2}, {"cancel": True}, {"offline": "yes"}])
@pytest.mark.parametrize("job", ["site", "destroy", "rotate_key"])
def test_another_playbooks_limit_is_refused_unless_the_inventory_sets_it_for_all(job, given):
    assert f"and {job} would ignore it" in refusal(job, **given)
    assert refusal(job, given) == ""


def test_another_playbooks_option_passes_where_ignoring_it_is_harmless():
    assert refusal("site", to="/srv", jobs=True, cancel=False, out="out", image="cuda") == ""
    assert refusal("status", batch=2, adopt=True, wait="1h") == ""


def test_a_flag_is_read_before_the_run_and_all_problems_come_at_once():
    assert refusal("site", test_cloud="y", nodez="n1", force="").splitlines() == [
        "muster_nodez is not an option of Muster; did you mean muster_nodes?",
        "muster_force is empty; give it a value, or leave it out",
        "test_cloud must be true or false, not 'y'",
    ]


def test_what_the_released_commands_pass_is_accepted():
    for playbook, *variables in yaml.safe_load((ROOT / "tests/release/records/variables.yml").read_text()).values():
        job = playbook.rpartition(".")[2].replace("plan", "site")
        given = dict(variable.split("=", 1) for variable in variables)
        check_variables(read_request(given | {"muster_job": job, "muster_events": "e", "muster_confirm": 1}), REGISTRY)


def test_every_option_that_is_read_is_declared():
    reads = re.compile(r'(?:options\.(?:flag|names|arguments\.get)\(|path_argument\(context, )"(\w+)"')
    read = {name for path in (ROOT / "src").rglob("*.py") for name in reads.findall(path.read_text())}
    assert {"from", "nodes", "pull"} <= read <= DECLARED


def test_no_host_is_contacted(site):
    site.calls = []
    with pytest.raises(InputError, match="did you mean muster_nodes"):
        site.apply(job="maintain", node="n1")
    assert site.calls == []


@pytest.mark.slow
def test_ansible_playbook_tells_the_inventorys_variables_from_those_of_the_run(tmp_path):
    """With `lab`, and no lab, a run that is not refused stops before it contacts a host too."""
    (tmp_path / "config.yml").write_text("name: one\ncontroller: solo\nqueues: [{name: q, nodes: solo}]\n")
    shared = {"muster_config": "config.yml", "muster_lab": True, "muster_nodes": "solo", "muster_force": []}
    (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"vars": shared}}))
    play = {"import_playbook": "muster.hpc.destroy", "vars": {"muster_batch": 1, "muster_clusters": "south"}}
    (tmp_path / "play.yml").write_text(yaml.safe_dump([play]))

    def said(*arguments):
        return run("ansible-playbook", "-i", "hosts.yml", *arguments, cwd=tmp_path, expect=2).output

    assert "config.yml has no lab" in said("muster.hpc.site")
    assert "muster_nodes is an option of the playbook maintain" in said("muster.hpc.site", "-e", "muster_nodes=solo")
    output = said("play.yml", "-e", "muster_wait=")
    assert "did you mean muster_cluster?" in output and "muster_wait is empty" in output
    assert "muster_batch is an option of" in output and "muster_nodes" not in output
    assert "did you mean muster_slurm_version?" in said("muster.hpc.validate", "-e", "muster_slurm_versoin=24.11")
