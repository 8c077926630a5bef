import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.config.problems import ConfigError
from muster.render.facts import Facts, Hardware
from muster.render.offline import offline_notes, render_site
from muster.schedulers.managed.render.slurm import slurm_config
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.site.load import load, read_site
from muster.slurm.model import Switch
from muster.slurm.reader import read_config

QUEUE = "queues: [{name: a, nodes: n1}]\n"
CLOUD = "cyclecloud: {url: 'https://cc.example.org', username: u, password: {env: P}, region: r, subnet: a/b/c}\n"
MIXED = f"""{CLOUD}
addresses: {{ctl: 192.0.2.2, "c[08-11]": "192.0.2.[14,13,12,11]"}}
nodes:
  - {{names: "c[08-11]", sockets: 2, cores_per_socket: 10, threads_per_core: 2, memory: 192G, features: [avx, ib]}}
  - {{names: "g[1-2]", gpus: {{count: 4, type: a100}}, gres: [{{name: nic, files: [/dev/a, /dev/b]}}]}}
  - {{names: "v[1-2]", hostnames: big, slurm: {{Weight: 5, Reason: "a # b"}}}}
topology: {{switches: [{{name: l1, nodes: "c[08-11]"}}, {{name: l2, nodes: g1}}, {{name: top, switches: "l[1-2]"}}]}}
queues:
  - {{name: gpu, nodes: "g[1-2]"}}
  - {{name: batch, nodes: "c[08-11]", max_time: 36h, default_time: 90s}}
  - {{name: hb, backend: cyclecloud, vm_size: Standard_HB120rs_v3, max_nodes: 5, placement_group_size: 2}}
"""
DYNAMIC = """
slurm: {MaxNodeCount: 9}
nodes: [{names: f1, features: fast}]
queues: [{name: a, nodes: n1, node_sets: fast}, {name: b, node_sets: ALL}, {name: c, nodes: []}]
"""
BLOCKS = QUEUE + "topology: {blocks: [{name: b1, nodes: n1}], block_sizes: [1, 2]}"
HOST = Hardware(sockets=2, cores_per_socket=4, threads_per_core=2, memory=64000)


def site(text):
    return load(f"name: North\ncontroller: ctl\n{text}".encode())


def files(text, **facts):
    return slurm_files(slurm_config(site(text).clusters[0], Facts(**facts)))


def read(rendered):
    return read_config({f"/etc/slurm/{name}": text for name, text in rendered.items()})


def rendered(text, **facts):
    return read(files(text, **facts))


def test_the_smallest_site():
    smallest = site(QUEUE)
    assert sorted(render_site(smallest)) == [f"north/{name}.conf" for name in ("cgroup", "gres", "slurm", "topology")]
    config = rendered(QUEUE)
    assert (config.settings["ClusterName"], config.controllers, config.nodes["n1"].options) == ("north", ("ctl",), ())
    assert config.cgroup["ConstrainDevices"] == "yes"
    assert "leaves out hardware of n1" in next(offline_notes(smallest))


def test_the_gpu_server(shared):
    config = read_config(
        {f"/{k}": v for k, v in render_site(read_site(shared / "cases/gpu-server.yml")).items()}, "/bip-cluster"
    )
    assert (config.nodes["turing"].get("CPUs"), config.nodes["turing"].get("Gres")) == ("40", "gpu:8")
    wanted = {"Default": "YES", "MaxTime": "4-00:00:00", "DefCpuPerGPU": "5", "MaxNodes": "2"}
    assert config.partitions["tu102"].options.items() >= wanted.items()


def test_nodes_and_queues():
    config = rendered(MIXED)
    assert dict(config.nodes["c09"].options) == {
        "CPUs": "40",
        "Sockets": "2",
        "CoresPerSocket": "10",
        "ThreadsPerCore": "2",
        "RealMemory": "196608",
        "Features": "avx,ib",
    }
    assert config.controllers == ("ctl(192.0.2.2)",)
    assert (config.addresses["c08"], config.hostnames["v2"]) == ("192.0.2.14", "big")
    assert (config.nodes["g2"].get("Gres"), config.settings["GresTypes"]) == ("gpu:a100:4,nic:2", "gpu,nic")
    assert [dict(line)["File"] for line in config.nodes["g2"].gres] == ["/dev/nvidia[0-3]", "/dev/a", "/dev/b"]
    wanted = {"MaxTime": "1-12:00:00", "DefaultTime": "00:02:00", "DefMemPerCPU": "4915"}
    assert config.partitions["batch"].options.items() >= wanted.items()


def test_two_queues_that_name_the_same_nodes():
    text = files("queues: [{name: a, nodes: 'n[1-4]'}, {name: b, nodes: 'n[3-6]'}]")["slurm.conf"]
    lines = [line.split()[:2] for line in text.splitlines() if line.startswith(("NodeName", "PartitionName"))]
    assert lines == [["NodeName=n[1-6]"], ["PartitionName=a", "Nodes=n[1-4]"], ["PartitionName=b", "Nodes=n[3-6]"]]


@pytest.mark.parametrize(
    ("queues", "default"),
    [
        ("{name: a, nodes: g1}, {name: b, nodes: [c1, g1]}, {name: c, nodes: c1}", "c"),
        ("{name: a, nodes: g1}, {name: b, nodes: g1}", "a"),
        ("{name: a, nodes: c1}, {name: b, nodes: g1, default: true}", "b"),
        ("{name: a, backend: cyclecloud, vm_size: Standard_ND96asr_v4, max_nodes: 1}, {name: b, nodes: c1}", "b"),
        ("{name: a, nodes: []}, {name: b, nodes: c1}", "b"),
    ],
)
def test_the_default_queue(queues, default):
    partitions = rendered(f"{CLOUD}nodes: [{{names: g1, gpus: 1}}]\nqueues: [{queues}]").partitions
    assert [name for name, partition in partitions.items() if partition.options["Default"] == "YES"] == [default]


def test_every_node_is_under_a_switch_and_placement_groups_are_islands():
    assert list(rendered(MIXED).switches.items())[3:] == [
        ("muster-unplaced", Switch(("g2", "v1", "v2"))),
        ("muster-root", Switch(switches=("top", "muster-unplaced"))),
        ("hb-pg0", Switch(("hb-1", "hb-2"))),
        ("hb-pg1", Switch(("hb-3", "hb-4"))),
        ("hb-pg2", Switch(("hb-5",))),
    ]


@pytest.mark.parametrize(
    ("topology", "is_optional", "warnings"),
    [
        ("", True, 0),
        ("{switches: [{name: s, nodes: 'd[1-4]'}]}", False, 0),
        ("{switches: [{name: s, nodes: n1}]}", False, 2),
    ],
)
def test_dynamic_nodes_need_a_switch_only_in_a_declared_topology(topology, is_optional, warnings):
    text = DYNAMIC + (topology and f"topology: {topology}")
    assert ("TopoOptional" in files(text)["slurm.conf"]) == is_optional
    assert sum("under no switch" in warning for warning in site(text).warnings) == warnings


def test_blocks_and_node_sets():
    assert files(BLOCKS)["topology.conf"].splitlines()[1:] == ["BlockName=b1 Nodes=n1", "BlockSizes=1,2"]
    lines = [line.split()[1] for line in files(DYNAMIC)["slurm.conf"].splitlines()[-4:]]
    assert lines == ["Feature=fast", "Nodes=n1,fast", "Nodes=ALL", 'Nodes=""']


@pytest.mark.parametrize(
    ("keys", "count", "cpus", "nominal", "gres"),
    [
        ("vm_size: Standard_HB120rs_v3, max_nodes: 3", 3, "120", 448 * 1024, ""),
        ("vm_size: standard_nd96asr_v4, max_nodes: 9, max_cores: 200", 2, "96", 900 * 1024, "gpu:a100:8"),
        ("vm_size: Standard_X1, max_nodes: 1, hardware: {cpus: 6, memory: 64G, gpus: 1}", 1, "6", 65536, "gpu:1"),
    ],
)
def test_cloud_nodes_follow_from_their_size(keys, count, cpus, nominal, gres):
    nodes = rendered(f"{CLOUD}queues: [{{name: q, backend: cyclecloud, {keys}}}]").nodes
    node = nodes["q-1"]
    assert (len(nodes), node.get("CPUs"), node.get("Gres"), node.get("State")) == (count, cpus, gres, "CLOUD")
    assert 0.85 * nominal < int(node.get("RealMemory")) < 0.97 * nominal


def test_an_unknown_size_needs_its_figures():
    with pytest.raises(ConfigError, match=r"did you mean Standard_HB120rs_v3\? If not, add hardware"):
        site(f"{CLOUD}queues: [{{name: q, backend: cyclecloud, vm_size: Standard_HB120rs_v33, max_nodes: 1}}]")


@pytest.mark.parametrize(
    ("keys", "cpus", "memory"),
    [
        ("", "16", "60800"),
        ("memory: 64G", "16", "60800"),
        ("memory: 32G, cpus: 4", "4", "32768"),
        ("memory: 1T", "16", "1048576"),
    ],
)
def test_hardware_that_the_file_leaves_out_comes_from_the_host(keys, cpus, memory):
    node = rendered(f"{QUEUE}nodes: [{{names: n1, {keys}}}]", hardware={"n1": HOST}).nodes["n1"]
    assert (node.get("CPUs"), node.get("RealMemory")) == (cpus, memory)


def test_with_slurms_defaults_nothing_is_added():
    text = "defaults: slurm\nnodes: [{names: n1, memory: 64000}]\n" + QUEUE
    config = rendered(text, hardware={"n1": HOST})
    assert (config.settings, config.cgroup, config.switches) == ({"ClusterName": "north"}, {}, {})
    assert config.nodes["n1"].options == (("RealMemory", "64000"),)
    assert config.partitions["a"].options == {"Default": "NO", "State": "UP"}


def test_true_and_false_become_what_each_option_takes():
    config = rendered("""
slurm: {JobRequeue: false, killonbadexit: yes, UsePAM: on, EnforcePartLimits: False, PreemptMode: false, MailDomain: no}
cgroup: {ConstrainCores: false}
queues: [{name: a, nodes: n1, slurm: {OverSubscribe: true, Hidden: true}}]""")
    keys = ("JobRequeue", "KillOnBadExit", "UsePAM", "EnforcePartLimits", "PreemptMode", "MailDomain")
    assert [config.settings[key] for key in keys] == ["0", "1", "YES", "NO", "OFF", "no"]
    assert config.cgroup["ConstrainCores"] == "no"
    assert config.partitions["a"].options.items() >= {"OverSubscribe": "YES", "Hidden": "YES"}.items()


def test_own_options_replace_values_and_add_to_lists():
    settings = rendered(f"{QUEUE}configless: true\nslurm: {{treewidth: 9, SlurmctldParameters: [a, b=1]}}").settings
    assert (settings["TreeWidth"], settings["SlurmctldParameters"]) == ("9", "enable_configless,a,b=1")


@given(
    st.lists(
        st.sampled_from(["a", " ", "#", "$x", "%n", "{{ 1 + 1 }}", "{% x %}", "'", "\\", " MaxTime=1"]), min_size=1
    )
)
def test_text_stays_text(pieces):
    value = "".join(pieces).strip()
    quoted = "'" + value.replace("'", "''") + "'"
    config = rendered(
        f"slurm: {{MailDomain: {quoted}}}\nqueues: [{{name: a, nodes: n1, slurm: {{AllowGroups: {quoted}}}}}]"
    )
    assert config.settings["MailDomain"] == value
    assert config.partitions["a"].options == {"Default": "YES", "AllowGroups": value, "State": "UP"}


@pytest.mark.parametrize(
    "text",
    [
        QUEUE,
        MIXED,
        DYNAMIC,
        BLOCKS,
        QUEUE + "addresses: {n1: n1}",
        QUEUE + "slurm: {TopologyPlugin: topology/none}",
        QUEUE + "nodes: [{names: n1, gpus: 2, gres_conf: [{AutoDetect: nvml}], slurm: {Port: 7001}}]",
    ],
)
def test_files_that_are_read_back_render_to_the_same_bytes(text):
    first = files(text)
    assert slurm_files(read(first)) == first


def test_every_run_gives_the_same_bytes():
    script = "import sys, muster.render.offline as o, muster.site.load as l\n"
    script += "print(o.render_site(l.load(sys.stdin.buffer.read())))"
    text = f"name: North\ncontroller: ctl\n{MIXED}"
    env = os.environ | {"PYTHONHASHSEED": "7"}
    other = subprocess.run(
        [sys.executable, "-c", script], input=text, env=env, capture_output=True, text=True, check=True
    )
    assert other.stdout.strip() == str(render_site(site(MIXED)))
