"""From config.yml to Slurm's settings and the autoscaler's."""

import json
from base64 import b64decode, b64encode
from types import SimpleNamespace

import pytest

from muster.clouds.autoscale import service, status
from muster.clouds.autoscale.settings import Settings
from muster.clouds.autoscale.setup import settings as autoscaler
from muster.clouds.autoscale.slurm import SlurmError
from muster.clouds.pools import pool
from muster.config.problems import ConfigError
from muster.lab.model import GATEWAY
from muster.render.facts import Facts, Host
from muster.render.hosts import host_state
from muster.schedulers.managed.render.slurm import slurm_config
from muster.site.load import read_site
from muster.slurm.version import SlurmVersion

MUNGE_KEY = b"a munge key of more than thirty-two bytes"
FACTS = Facts(secrets={"munge": MUNGE_KEY, "cloud-ssh": b"seed", "cyclecloud-password": b"hunter2"})


@pytest.fixture
def cluster(tmp_path):
    def load(keys="", top="", size="Standard_D4s_v5"):
        cloud = f"  - {{name: hb, backend: cyclecloud, vm_size: {size}, max_nodes: 4, {keys}}}\n"
        (tmp_path / "config.yml").write_text(
            "name: sky\ncontroller: ctl\n"
            "cyclecloud: {url: 'https://cc.example.org', username: a, password: {env: P}, region: r, subnet: a/b/c}\n"
            f"{top}\nqueues:\n  - {{name: local, nodes: 'n[1-2]'}}\n{'' if keys is None else cloud}"
        )
        return read_site(tmp_path / "config.yml").clusters[0]

    return load


def test_only_cloud_queues_get_an_idle_time(cluster):
    config = slurm_config(cluster("idle_time: 10m, start_time: 15m"), FACTS)
    assert "SuspendTime" not in {**config.settings, **config.partitions["local"].options}
    assert config.partitions["hb"].options.items() >= {"SuspendTime": "600", "ResumeTimeout": "900"}.items()


def test_a_cluster_wide_idle_time_spares_on_premises_nodes(cluster):
    config = slurm_config(cluster("warm_nodes: 2", "slurm: {SuspendTime: 120}"), FACTS)
    assert config.settings["SuspendExcNodes"] == "hb-[1-4]:2,n[1-2]"
    assert [queue.options["SuspendTime"] for queue in config.partitions.values()] == ["INFINITE", "120"]


def test_a_vm_that_reports_less_memory_than_the_last_of_its_size_fits(cluster):
    node = slurm_config(cluster(size="Standard_HB120rs_v3"), FACTS).nodes["hb-1"]
    assert 400_000 < int(node.get("RealMemory")) < 435_161


def test_placement_groups_are_the_switches(cluster):
    site = cluster("placement_group_size: 3", size="Standard_HB120rs_v3")
    groups = pool(site, site.queues[1], FACTS).groups
    assert groups == {node: index for index in (0, 1) for node in site.switches[f"hb-pg{index}"].nodes}
    assert list(groups.values()) == [0, 0, 0, 1]


def test_slurm_22_05_shows_powered_down_nodes_and_learns_their_addresses(cluster):
    old, new = (slurm_config(cluster(), Facts(SlurmVersion(*release))).settings for release in ((22, 5), (24, 11)))
    assert (old["PrivateData"], "cloud_reg_addrs" in old["SlurmctldParameters"]) == ("cloud", True)
    assert "cloud_reg_addrs" not in new["SlurmctldParameters"]


def test_power_saving_stays_while_the_last_cloud_queue_drains(cluster):
    running = slurm_config(cluster(), FACTS)
    assert "ResumeProgram" in slurm_config(cluster(None), Facts(running=running)).settings
    assert "ResumeProgram" not in slurm_config(cluster(None), FACTS).settings


def test_the_generation_follows_what_a_vm_is_made_of_and_nothing_else(cluster):
    def generation(keys):
        site = cluster(keys)
        return pool(site, site.queues[1], FACTS).generation

    assert generation("") == generation("idle_time: 1h, warm_nodes: 1, max_cores: 8, max_time: 1h")
    assert len({generation(keys) for keys in ("", "image: 'a:b:c:1'", "spot: true", "disk: {size: 128G}")}) == 4


@pytest.mark.parametrize(
    ("keys", "top", "message"),
    [
        ("warm_nodes: 5", "", "warm_nodes: the queue has only 4 nodes"),
        ("max_price: 0.5", "", "max_price: only spot VMs"),
        ("spot: true, max_price: nan", "", "max_price"),
        ("idle_time: unlimited", "", "set warm_nodes"),
        ("start_time: 24h", "", "start_time: must be from 1s to 18h"),
        ("retry_time: 0", "", "retry_time: must be"),
        ("startup: config.yml", "", "does not begin with #!"),
        ("startup: missing.sh", "", "missing.sh"),
        ("", "slurm: {resumeprogram: /bin/true}", "need Muster's own program"),
        ("warm_nodes: 1", "slurm: {SuspendExcNodes: n1}", "what warm_nodes sets"),
        ("", "login: hb-2", "has the name of a host"),
    ],
)
def test_bad_input_is_named(cluster, keys, top, message):
    with pytest.raises(ConfigError, match=message):
        cluster(keys, top)


def kept(folder, site, facts=FACTS):
    data = json.loads(autoscaler.settings_text(site, facts)) | {"state_dir": str(folder / "state")}
    (folder / "settings.json").write_text(json.dumps(data))
    settings = Settings(folder / "settings.json")
    settings.keep()
    return settings


def test_secrets_are_in_no_readable_file_and_not_in_what_the_cloud_is_given(cluster, tmp_path):
    site = cluster()
    (queue,) = kept(tmp_path, site).queues("cyclecloud")
    assert b64decode(queue.setup["roles"]["debian-12"]["munge"]["files"][0]["content"]) == MUNGE_KEY
    files = host_state(Host(site, FACTS, site.kinds("ctl"), "ctl"))["cloud"].files
    public = queue.startup + repr(queue.pool) + "".join(file.content for file in files if not file.secret)
    for secret in (MUNGE_KEY.decode(), b64encode(MUNGE_KEY).decode(), "hunter2", queue.key.splitlines()[1]):
        assert secret not in public
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "state").rglob("*.json")} == {0}


def test_images_stay_in_use_while_slurmctld_is_silent(cluster, tmp_path, monkeypatch):
    def step():
        raise SlurmError("slurmctld does not answer")

    settings, images = kept(tmp_path, cluster()), {"hb": {"hb-1": "versions/1.0.0"}}
    status.status_file(settings, "cyclecloud").write_text(json.dumps({"images": images}))
    monkeypatch.setattr(service._Cloud, "_new_scaler", lambda self: SimpleNamespace(queues=["hb"], step=step))
    assert service._Cloud(settings, "cyclecloud")._step().images == images


def test_a_queue_that_left_the_file_is_kept_and_still_gets_new_users(cluster, tmp_path):
    kept(tmp_path, cluster())
    settings = kept(tmp_path, cluster(None, "users: [{name: ada}]"))
    (queue,) = settings.queues("cyclecloud")
    assert (queue.declared, len(queue.nodes), settings.connection("cyclecloud")["password"]) == (False, 4, "hunter2")
    assert "ada" in queue.setup["roles"]["debian-13"]["users"]["record"]["users"]
    settings.forget("cyclecloud", "hb")
    assert settings.backends() == []


def test_under_lab_the_controller_reaches_the_stand_ins_at_the_gateway():
    assert autoscaler.LAB_GATEWAY == GATEWAY
