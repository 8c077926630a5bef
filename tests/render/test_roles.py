"""What single roles want on a host."""

import subprocess

import pytest

from muster.render.facts import Facts, Host
from muster.render.hosts import host_state
from muster.site.load import load

HEAD = "name: north\ncontroller: ctl\nqueues: [{name: a, nodes: n1}]\n"


def states(text, name, cluster_index=0):
    cluster = load(f"{HEAD}{text}".encode()).clusters[cluster_index]
    return host_state(Host(cluster, Facts(), cluster.kinds(name), name, group=cluster.nodes.get(name)))


@pytest.mark.parametrize(
    ("mysql", "stops"),
    [
        ("echo mysql; echo slurm_acct_db", True),
        ("echo mysql; echo slurm_acct_db; echo wiki", False),
        ("echo 'Access denied for user root' >&2; exit 1", False),
    ],
    ids=["unshared", "shared", "unknown"],
)
def test_mariadb_is_stopped_only_if_it_is_known_to_hold_nothing_else(mysql, stops):
    commands = {command.name: command for command in states("accounting: {}", "ctl")["accounting"].commands}
    shell, flag, script, *arguments = commands["start MariaDB"].undo
    stand_ins = f'mysql() {{ {mysql}; }}; systemctl() {{ echo "$*"; }}\n'
    done = subprocess.run([shell, flag, stand_ins + script, *arguments], capture_output=True, text=True, check=True)
    assert done.stdout == ("disable --now mariadb\n" if stops else "")


def test_only_the_controller_that_runs_slurmdbd_opens_its_port():
    text = """
firewall: {}
accounting: {}
additional_clusters:
  - {name: south, controller: ctl2, queues: [{name: a, nodes: m1}], firewall: {}, accounting: {shared: true}}
"""
    main, other = states(text, "ctl"), states(text, "ctl2", cluster_index=1)
    assert "open port 6819" in [command.name for command in main["firewall"].commands]
    assert "open port 6819" not in [command.name for command in other["firewall"].commands]


def test_a_gpu_repository_keeps_its_url_whatever_that_is_called():
    url = "https://example.org/muster-slurm/cuda"
    gpus = f"{{vendor: nvidia, driver: {{repository: {{url: '{url}', trusted: true}}}}}}"
    (source,) = states(f"nodes: [{{names: n1, gpus: {gpus}}}]", "n1")["packages"].sources
    assert f"URIs: {url}\n" in source.content
