"""Work that grows with the number of nodes is done once for each plan."""

from dataclasses import replace
from unittest.mock import patch

import pytest

from muster.clouds.cyclecloud.arrays import declared_arrays
from muster.render import nodes
from muster.render.facts import Facts, Hardware, Host
from muster.render.hosts import host_state
from muster.schedulers.managed.render.slurm import slurm_config
from muster.site.load import load

SITE = """
name: north
controller: ctl
cyclecloud: {url: 'https://cc.example.org', username: u, password: {env: P}, region: r, subnet: a/b/c}
nodes: [{names: "n[1-2]", gpus: %d}]
queues:
  - {name: a, nodes: "n[1-2]", kill_on_bad_exit: true}
  - {name: hb, backend: cyclecloud, vm_size: Standard_HB120rs_v3, max_nodes: 0}
"""


def cluster_with(gpus):
    return load((SITE % gpus).encode()).clusters[0]


@pytest.mark.parametrize("gpus", [0, 2])
def test_a_node_group_is_defined_once_for_slurm_the_hosts_and_the_arrays(gpus):
    cluster, facts = cluster_with(gpus), Facts()
    with patch.object(nodes, "define", wraps=nodes.define) as define:
        slurm_config(cluster, facts)
        declared_arrays(cluster, facts)
        for name in cluster.hosts:
            host_state(Host(cluster, facts, cluster.kinds(name), name, group=cluster.nodes.get(name)))
    assert define.call_count == 1


def test_another_cluster_or_other_facts_get_their_own_definitions():
    first, second, facts = cluster_with(1), cluster_with(2), Facts()
    found = [nodes.node_definitions(cluster, facts)["n1"].get("Gres") for cluster in (first, second, first)]
    assert found == ["gpu:1", "gpu:2", "gpu:1"]
    observed = replace(facts, hardware={"n1": Hardware(1, 4, 1, 8000)})
    assert nodes.node_definitions(first, observed)["n1"].get("CPUs") == "4"


def test_hosts_whose_memory_differs_a_little_share_one_definition():
    facts = Facts(hardware={"n1": Hardware(1, 4, 1, 8000), "n2": Hardware(1, 4, 1, 8001)})
    definitions = nodes.node_definitions(cluster_with(0), facts)
    assert definitions["n1"] is definitions["n2"]
