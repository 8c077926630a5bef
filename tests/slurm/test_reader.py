import re

import pytest

from muster.errors import InputError
from muster.slurm.model import Partition, SlurmConfig, Switch
from muster.slurm.options import canonical
from muster.slurm.reader import read_config, read_with_notes
from tests.support.damage import damaged

SITE = {
    "slurm": """
        clustername=north usepam=1 HomeMade=x
        SlurmctldHost=ctl1(192.0.2.1)
        SlurmctldHost=ctl2
        ControlMachine=forgotten
        PartitionName=default MaxTime=60 Nodes=ALL
        PartitionName=all Shared=NO
        PartitionName=DEFAULT State=UP
        PartitionName=sets Nodes=fast,c[1-2],g1 MaxTime=5
        PartitionName=empty Nodes=""
        NodeSet=fast Feature=ib Nodes=c3
        NodeName=DEFAULT Procs=4
        NodeName=c[1-2] NodeAddr=192.0.2.[12,11]
        NodeName=c3 NodeHostname=three
        NodeName=Default RealMemory=100
        NodeName=g[1-3] CPUs=8 Feature=a,ib Gres=gpu:a100:1,shard:4
        NodeName=p[1-2] NodeAddr=one Port=7001-7002
    """,
    "gres": """
        AutoDetect=nvml
        nodename=g1 AutoDetect=off name=gpu Files=/dev/nvidia0
        Name=shard Count=4
    """,
    "cgroup": "constraincores=yes",
    "topology": "SwitchName=leaf Nodes=c[1-3] LinkSpeed=1\nswitchname=root switches=leaf",
}
SAMPLES = {
    "creic-buddy": (127, [117, 6, 1]),
    "docker-cluster": (0, [0, 0]),
    "homelab-gpu": (1, [1, 1]),
    "hpcnow-simulator": (18512, [18512] * 4),
    "ib-testbed": (4, [4]),
    "idia-htc": (1, [1]),
    "jetstream-elastic": (2, [2]),
    "ngscope-ci": (12, [3] + [1] * 9),
    "nstda-tara": (10, [6, 2, 2, 1, 1]),
    "shine-gpu": (5, [5, 5]),
}


def files(**texts):
    return {f"/etc/slurm/{name}.conf": text for name, text in texts.items()}


@pytest.fixture(scope="module")
def site():
    return read_config(files(**SITE))


def test_every_file_is_optional():
    assert read_config({}) == SlurmConfig()
    assert read_config({"/opt/cgroup.conf": "ConstrainCores=no"}, "/opt/").cgroup == {"ConstrainCores": "no"}


def test_settings_keep_their_order_and_take_the_manuals_spelling(site):
    assert list(site.settings.items()) == [("ClusterName", "north"), ("UsePAM", "1"), ("HomeMade", "x")]
    assert site.controllers == ("ctl1(192.0.2.1)", "ctl2")
    assert site.cgroup == {"ConstrainCores": "yes"}


def test_old_controller_keys_become_controllers():
    config = read_config(files(slurm="BackupController=b\nControlMachine=a\nControlAddr=192.0.2.1"))
    assert (config.controllers, config.settings) == (("a(192.0.2.1)", "b"), {})


def test_defaults_accumulate_and_reach_only_later_lines(site):
    assert site.nodes["c1"].options == (("CPUs", "4"),)
    assert site.nodes["g1"].options[:3] == (("CPUs", "8"), ("RealMemory", "100"), ("Features", "a,ib"))
    assert site.partitions["all"] == Partition(tuple(site.nodes), {"MaxTime": "60", "OverSubscribe": "NO"})
    assert site.partitions["empty"] == Partition((), {"MaxTime": "60", "State": "UP"})


def test_node_sets_are_resolved_without_repeats(site):
    assert site.partitions["sets"].nodes == ("c3", "g1", "g2", "g3", "c1", "c2")


def test_lists_pair_with_names_by_position(site):
    assert site.addresses == {"c1": "192.0.2.12", "c2": "192.0.2.11", "p1": "one", "p2": "one"}
    assert site.hostnames == {"c3": "three"}
    assert [site.nodes[name].get("Port") for name in ("p1", "p2")] == ["7001", "7002"]


def test_gres_lines_go_to_their_nodes(site):
    shards = (("Name", "shard"), ("Count", "4"))
    assert site.nodes["g1"].gres == ((("AutoDetect", "off"), ("Name", "gpu"), ("File", "/dev/nvidia0")), shards)
    assert site.nodes["g2"].gres == ((("AutoDetect", "nvml"),), shards)
    assert site.nodes["c1"].gres == ()


def test_equal_nodes_share_a_definition(site):
    assert site.nodes["c1"] is site.nodes["c3"]
    assert site.nodes["g2"] is site.nodes["g3"]
    nodes = read_config(files(slurm="NodeName=a,b", gres="NodeName=a Name=x\nNodeName=b Name=x")).nodes
    assert nodes["a"] is nodes["b"]


def test_switches(site):
    assert site.switches == {"leaf": Switch(nodes=("c1", "c2", "c3")), "root": Switch(switches=("leaf",))}


def test_what_is_not_kept_is_noted():
    config, reading = read_with_notes(
        files(
            slurm="MailProg=/a\nMailProg=/b\nNodeName=n1\nFrontendName=f\nInclude conf.d/*.conf",
            gres="NodeName=n[1-3] Name=io",
            topology="BlockName=b Nodes=n1",
        )
    )
    assert config.settings == {"MailProg": "/b"}
    assert [note.removeprefix("/etc/slurm/").split()[:3] for note in reading.notes] == [
        ["slurm.conf:2:", "MailProg", "is"],
        ["slurm.conf:4:", "the", "FrontendName"],
        ["slurm.conf:5:", "Include", "conf.d/*.conf"],
        ["gres.conf:1:", "n[2-3]", "is"],
        ["topology.conf:1:", "the", "BlockName"],
    ]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("slurm", "NodeName=n[1-2]\nNodeName=n2", "node n2 is defined twice"),
        ("slurm", "PartitionName=p\nPartitionName=p", "partition p is defined twice"),
        ("slurm", "NodeName=n1\nPartitionName=p Nodes=n[1-3]", "names n[2-3], which no NodeName"),
        ("slurm", "NodeName=n1\nNodeSet=n1 Feature=x", "has the name of a node"),
        ("slurm", "\nNodeName=n[2-1]", "runs backwards"),
        ("slurm", "\nNodeName=ALL", "cannot be called"),
        ("slurm", "\nNodeName=DEFAULT NodeAddr=x", "cannot have a NodeAddr"),
        ("slurm", "\nNodeName=n[1-3] NodeAddr=a,b", "2 values for 3 nodes"),
        ("slurm", "NodeName=a\nNodeName=b[1-200000]", "more than 200,000 nodes"),
        ("gres", "\nFile=/dev/x", "needs a Name"),
        ("topology", "\nSwitchName=s Nodes=a Switches=b", "not both"),
        ("topology", "SwitchName=s Nodes=a\nSwitchName=s Nodes=b", "switch s is defined twice"),
    ],
)
def test_errors_name_the_file_and_line(name, text, cause):
    with pytest.raises(InputError, match=f"^/etc/slurm/{name}.conf:2: .*{re.escape(cause)}"):
        read_config(files(**{name: text}))


@pytest.mark.parametrize("name", SITE)
def test_damaged_files_are_read_or_refused_with_a_place(name):
    refused = 0
    for text in damaged(SITE[name], 250, ["Include ", *'\n\r\0 \\#"=[],-09'], most=3):
        try:
            config = read_config(files(**SITE | {name: text}))
        except InputError as error:
            assert re.match(r"/etc/slurm/\w+\.conf:\d+: ", str(error))
            refused += 1
        else:
            assert all(set(partition.nodes) <= set(config.nodes) for partition in config.partitions.values())
    assert 25 < refused < 225


@pytest.mark.parametrize("name", SAMPLES)
def test_published_sites(shared, name):
    texts = {path.name: path.read_text() for path in (shared / "samples/slurm-sites" / name).glob("*.conf")}
    included = re.search(r"(?im)^include\s+(/\S+)/", texts["slurm.conf"])
    directory = included[1] if included else "/etc/slurm"
    config = read_config({f"{directory}/{file}": text for file, text in texts.items()}, directory)
    sizes = sorted((len(partition.nodes) for partition in config.partitions.values()), reverse=True)
    assert (len(config.nodes), sizes) == SAMPLES[name]
    assert config.controllers
    keys = {("slurm", key) for key in config.settings} | {("cgroup", key) for key in config.cgroup}
    keys |= {("node", key) for node in config.nodes.values() for key, _ in node.options}
    keys |= {("partition", key) for partition in config.partitions.values() for key in partition.options}
    assert {key for scope, key in keys if canonical(scope, key) != key} == set()
