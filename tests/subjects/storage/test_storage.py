import json

import pytest

from muster.config.problems import ConfigError
from muster.render.facts import Facts, Host
from muster.render.hosts import host_state
from muster.site.load import load
from muster.subjects.storage.host import homes
from tests.support.model_site import pending, said, steps

HOME = {"path": "/home", "server": "ctl"}
EXPORTS = "/etc/exports.d/muster-home.exports"
MOUNT = "/usr/local/lib/muster/shares/mounts/home.json"


def cluster_of(text):
    return load(f"name: a\ncontroller: ctl\nqueues: [{{name: a, nodes: n1}}]\n{text}".encode()).clusters[0]


def shared(site, share=HOME, **more):
    site.declare({"storage": [share], "users": [{"name": "ada"}], **more}, a="n[1-2]")
    return site.apply()


def test_the_server_exports_before_nodes_mount_and_before_slurm_starts(site):
    done = steps(shared(site, addresses={"ctl": "10.0.0.1", "n1": "10.0.0.2"}))
    order = [("write-file", EXPORTS), ("run", "mount /home"), ("write-file", "/etc/slurm/slurm.conf")]
    assert [step for step in done if step in order] == order
    assert "/home 10.0.0.2(rw,sync,no_subtree_check,root_squash)\n/home n2(" in site.controller.texts[EXPORTS]
    assert json.loads(site.hosts["n1"].texts[MOUNT])["source"] == "10.0.0.1:/home"
    assert MOUNT not in site.controller.texts
    assert [site.hosts[name].users["ada"]["shared_home"] for name in ("ctl", "n1")] == [False, True]
    assert steps(site.plan()) == []


def test_on_an_existing_server_only_the_controller_makes_homes(site):
    shared(site, {"path": "/home", "server": "10.0.0.4@tcp", "type": "lustre"})
    assert [name for name, host in site.hosts.items() if "make the users' homes" in host.checks] == ["ctl"]
    assert not [name for host in site.hosts.values() for name in host.packages if "nfs" in name]


def test_a_node_makes_the_homes_that_only_nodes_mount(site):
    shared(site, {"path": "/home", "server": "filer", "hosts": "compute"})
    assert [name for name, host in site.hosts.items() if "make the users' homes" in host.checks] == ["n1"]


def test_a_removed_share_stays_mounted_and_exported_until_the_job_ends(site):
    shared(site)
    job = site.slurm.submit("a")
    site.declare(a="n[1-2]")
    assert pending(site.apply()) == {f"mounts on {job.node}": [job.id], "exports on ctl": [job.id]}
    assert [name for name, host in site.hosts.items() if host.roles.get("storage")] == [job.node]
    assert site.controller.roles["nfs_server"]
    site.slurm.finish(job)
    assert pending(site.apply()) == {}
    assert not site.hosts[job.node].roles["storage"] and not site.controller.roles["nfs_server"]


def test_new_options_wait_for_the_job(site):
    shared(site)
    job = site.slurm.submit("a")
    assert list(pending(shared(site, HOME | {"options": "noatime"}))) == [f"mounts on {job.node}"]
    assert [name for name in ("n1", "n2") if "noatime" not in site.hosts[name].texts[MOUNT]] == [job.node]


def test_a_cloud_node_mounts_shares_before_it_has_slurmd():
    cluster = cluster_of("storage: [{path: /data, server: filer}, {path: /logs, server: filer, hosts: login}]")
    states = host_state(Host(cluster, Facts(), frozenset({"compute"}), cloud=True))
    assert [command.name for command in states["storage"].commands] == ["mount /data"]
    assert list(states).index("storage") < list(states).index("slurm_node")


def test_another_clusters_hosts_must_be_named_as_clients(site):
    other = {"name": "beta", "controller": "ctl2", "queues": [{"name": "b", "nodes": "m1"}]}
    site.declare({"storage": [HOME], "additional_clusters": [other]}, a="n1")
    assert "ctl would not let every node of beta mount /home" in said(site.plan(), "errors")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("storage: [{path: /etc, server: f}]", "each host's own system"),
        ("storage: [{path: /a, server: f}, {path: /a/, server: g}]", "has a share already"),
        ("storage: [{path: /a, server: ctl, export: /}]", "the whole host"),
        ("storage: [{path: /a, server: ctl, clients: '*(rw)'}]", "not an address or a network"),
        ("storage: [{path: /a, server: f, options: 'rw 0 0'}]", "mount options"),
        ("users: [{name: ada, ssh_keys: ~/.ssh/id.pub}]", "not a public key"),
    ],
)
def test_bad_input(text, message):
    with pytest.raises(ConfigError, match=message):
        cluster_of(text)


def test_an_unused_home_is_no_data_and_an_edited_one_is(tmp_path, monkeypatch):
    monkeypatch.setattr(homes, "SKELETON", str(tmp_path / "skel"))
    for folder in ("skel", "home/ada"):
        (tmp_path / folder / ".ssh").mkdir(parents=True)
        (tmp_path / folder / ".profile").write_text("stock")
    home = tmp_path / "home"
    assert homes.first_data(str(home)) is None
    (home / "ada/.ssh/authorized_keys").write_text("key")
    assert homes.first_data(str(home)) == f"{home}/ada/.ssh/authorized_keys"
    assert homes.first_data(str(home), new_vm=True) is None
    (home / "ada/.profile").write_text("edits")
    assert homes.first_data(str(home), new_vm=True) == f"{home}/ada/.profile"
