import re

import pytest
import yaml
from typer.testing import CliRunner

from muster.cli.importing import app
from muster.errors import InputError
from muster.importers.azhop import import_azhop
from muster.render.offline import render_site
from muster.site.load import load
from tests.support.damage import damaged

SITE = """\
location: northeurope
resource_group: lab
admin_user: boss
queue_manager: slurm
slurm: {cluster_name: Wind_tunnel, slurm_version: 23.02.5}
scheduler: {name: head}
autoscale: {idle_timeout: 600}
grafana: {vm_size: Standard_B2ms}
mounts:
  home: {mountpoint: /shared, server: '{{anf_home_ip}}', export: home}
users: [{name: ada, uid: 10001, groups: [6000]}]
usergroups: [{name: Domain Users, gid: 5000}, {name: cfd, gid: 6000}]
images: [{name: solver, version: 7.10}, {name: spare}]
queues:
  - name: Big_A100
    vm_size: Standard_ND96asr_v4
    max_core_count: 192
    image: /subscriptions/{{subscription_id}}/resourceGroups/{{ resource_group }}/galleries/g/images/solver/latest
    spot: yes
    ColocateNodes: false
    plan: pub:prod:name
    enroot_enabled: true
  - {name: off, vm_size: Standard_F2s_v2, max_count: 0, image: "a:b:c:latest", idle_timeout: 90}
  - {name: odd, vm_size: Standard_Z12_v9, location: westus, subnet: a/b/c}
  - {name: door, type: login, vm_size: Standard_F2s_v2, initial_count: 1}
"""


@pytest.fixture
def imported(tmp_path):
    def run(text=SITE, **variables):
        (tmp_path / "config.yml").write_text(text)
        return import_azhop(tmp_path / "config.yml", variables)

    return run


def arrays(text):
    (template,) = (body for path, body in render_site(load(text.encode())).items() if path.endswith("cyclecloud.txt"))
    parts = re.split(r"\[\[nodearray (\S+)\]\]", template)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def test_names_ids_and_mounts_are_kept(imported):
    config = load(imported(anf_home_ip="192.0.2.4").text.encode()).clusters[0].config
    assert (config.name, config.controller, config.ssh.user) == ("Wind_tunnel", ("head",), "boss")
    assert (config.cyclecloud.scheduler, config.cyclecloud.subnet) == ("existing", "lab/hpcvnet/compute")
    assert (config.packages.slurm.uid, str(config.packages.slurm.version)) == (11100, "23.02")
    assert [(share.path, share.server, share.export) for share in config.storage] == [("/shared", "192.0.2.4", "/home")]
    assert [(user.name, user.uid, user.groups) for user in config.users] == [("ada", 10001, ("cfd",))]
    assert [(queue.default, queue.idle_time) for queue in config.queues] == [(True, 600), (False, 90), (False, 600)]
    assert config.reconcile.keep == ("door",)


def test_each_queue_renders_its_array(imported):
    found = arrays(imported(subscription_id="1234").text)
    assert list(found) == ["Big_A100", "off", "odd"]
    for line in ("MaxCoreCount = 192", "Interruptible = true", "ImagePlan.Product = prod", "slurm.hpc = false"):
        assert line in found["Big_A100"].replace('"', "")
    assert "/subscriptions/1234/resourceGroups/lab/galleries/g/images/solver/" in found["Big_A100"]
    assert "MaxCount = 0" in found["off"]
    assert "westus" in found["odd"]


@pytest.mark.parametrize(
    "remark",
    [
        "config.yml:1: not carried over: grafana",
        "config.yml:15: queues[0]: not carried over: enroot_enabled",
        "not carried over: spare",
        "Domain Users is not carried over",
        "door is a login array",
        "Muster does not know Standard_Z12_v9",
        "odd has no limit",
        "replace FILL-IN-anf_home_ip, or pass --set anf_home_ip=VALUE",
    ],
)
def test_the_rest_is_listed(imported, remark):
    assert remark in "\n".join(imported().remarks)


def test_an_openpbs_site_is_told_that_it_gets_slurm(tmp_path):
    (tmp_path / "config.yml").write_text(SITE.replace("queue_manager: slurm", "queue_manager: openpbs"))
    result = CliRunner().invoke(app, ["azhop", str(tmp_path / "config.yml"), "--set", "anf_home_ip=192.0.2.4"])
    assert "ran OpenPBS, and gets Slurm" in result.stderr
    config = load(result.stdout.encode()).clusters[0].config
    assert (config.cyclecloud.scheduler, config.storage[0].server) == ("muster", "192.0.2.4")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (SITE, "", "is empty"),
        (SITE, "name: north", "no compute queue"),
        ("spot: yes", "spot: maybe", r":19: queues\[0\].spot: expected true or false"),
        ("192", "many", ":17: .* expected a whole number"),
        ("    vm_size: Standard_ND96asr_v4\n", "", r":15: queues\[0\].vm_size: required"),
        ("{name: head}", "[head]", ":6: scheduler: expected a mapping"),
        ("export: home", "export: \"{{ lookup('env', 'HOME') }}\"", "evaluates no template"),
        ("pub:prod:name", "pub:${Secret}:name", "cannot hold '\\$'"),
        ("admin_user: boss", "location: westus", ":3: location: also set on line 1"),
    ],
)
def test_bad_input_is_refused(imported, old, new, message):
    with pytest.raises(InputError, match=message):
        imported(SITE.replace(old, new))


@pytest.mark.slow
def test_damaged_files_are_imported_or_refused(imported):
    outcomes = set()
    for text in damaged(SITE, 150, "~\n #:[]{},-0$"):
        try:
            outcomes.add(bool(arrays(imported(text).text)))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


def test_every_sample_renders_one_array_for_each_compute_queue(shared):
    paths = sorted(shared.glob("samples/cyclecloud/azhop-config/*.yml"))
    assert len(paths) >= 6
    for path in paths:
        original, result = yaml.safe_load(path.read_text()), import_azhop(path)
        assert list(arrays(result.text)) == [q["name"] for q in original["queues"] if q.get("type") != "login"], path
        assert ("gets Slurm" in "".join(result.remarks)) == (original.get("queue_manager") != "slurm")
