from pathlib import Path

import pytest
from typer.testing import CliRunner

from muster.cli.importing import app
from muster.errors import InputError
from muster.importers.slurm import import_slurm
from muster.importers.slurm.files import SiteFiles
from muster.render.facts import Facts, Hardware
from muster.render.offline import render_site
from muster.schedulers.managed.render.slurm import slurm_config
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.site.load import load
from muster.slurm.catalog import lookup
from muster.slurm.costs import Cost, setting_cost
from muster.slurm.reader import read_config
from muster.slurm.shape import shape
from muster.slurm.times import parse_duration
from muster.slurm.version import DEFAULT, OLDEST, SlurmVersion
from tests.support.damage import damaged

HEAD = "ClusterName=north\nSlurmctldHost=ctl\n"
SMALL = HEAD + "NodeName=n[1-4]\nPartitionName=p Nodes=ALL\n"
WILD = {
    "slurm": """
        ClusterName=North.2 GresTypes=gpu,shard,nic TopologyPlugin=topology/tree
        SlurmctldHost=c1(192.0.2.99)
        SlurmctldHost=spare.example.org
        MailProg="/opt/my mail \\#1" SuspendExcNodes=c[1-2]:1 PreemptMode=off JobRequeue=0
        NodeName=DEFAULT State=UNKNOWN
        NodeName=c[1-3] NodeAddr=192.0.2.[13,12,11] CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2 RealMemory=010
        NodeName=b1 Boards=2 SocketsPerBoard=2 Feature=a:b,c Weight=3 NodeAddr=2001:db8::1
        NodeName=t1 Procs=16 ThreadsPerCore=2 RealMemory=2048 Gres=nic:no_consume:4G,stray
        NodeName=r[1-2]n[1-2] NodeHostname=h[4,3,2,1]
        NodeName=g1 Gres=gpu:a100:2,shard:8
        NodeName=g2 Gres=gpu:a100:1,gpu:t4:1
        NodeName=g3 Gres=gpu:2
        NodeName=g4 Gres=gpu
        DownNodes=c3 Reason="bad fan"
        NodeSet=racks Nodes=r[1-2]n[1-2]
        PartitionName=DEFAULT MaxTime=1-0
        PartitionName=123 Nodes=racks,c1 DefaultTime=10:30 State=DRAIN
        PartitionName=no Nodes=ALL MaxTime=INFINITE Shared=NO
        PartitionName=empty
    """,
    "gres": """
        NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia0 Cores=0
        NodeName=g1 Name=gpu Type=a100 File=/dev/nvidia1 Cores=0
        Name=shard Count=8
        NodeName=g2 AutoDetect=nvml
        NodeName=g3 Name=gpu File=/dev/nvidia0 Count=1
        NodeName=g3 Name=gpu File=/dev/nvidia1
        NodeName=g4 Name=gpu File=/dev/dri/renderD128 Flags=amd_gpu_env
    """,
    "topology": "SwitchName=s1 Nodes=c[1-3]\nSwitchName=s2 Nodes=g1\nSwitchName=top Switches=s[1-2]",
    "cgroup": "ConstrainCores=no",
}
_SHAPE = {"CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore", "Gres"}


@pytest.fixture
def write(tmp_path):
    def files(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / "slurm.conf"

    return files


def rendered(imported, version=DEFAULT):
    cluster = load(imported.text.encode(), versions=version).clusters[0]
    facts = Facts(version, hardware=dict.fromkeys(cluster.nodes, Hardware(1, 1, 1, 999, cgroup="hybrid")))
    files = slurm_files(slurm_config(cluster, facts))
    return read_config({f"/etc/slurm/{name}": text for name, text in files.items()})


def meaning(config):
    """Nodes, partitions and topology, with Slurm's defaults filled in."""

    def node(definition):
        return shape(definition), {"State": "UNKNOWN"} | {k: v for k, v in definition.options if k not in _SHAPE}

    def partition(options):
        full = {"State": "UP", "Default": "NO", "MaxTime": "UNLIMITED", **options}
        seconds = {key: parse_duration(full[key]) for key in ("MaxTime", "DefaultTime") if key in full}
        return full | {key: value and -(-value // 60) for key, value in seconds.items()}

    kinds = {id(definition): definition for definition in config.nodes.values()}
    nodes = {key: node(definition) for key, definition in kinds.items()}
    return {
        "nodes": {name: nodes[id(definition)] for name, definition in config.nodes.items()},
        "partitions": [(name, set(p.nodes), p.sets, partition(p.options)) for name, p in config.partitions.items()],
        "switches": {name: (set(s.nodes), set(s.switches)) for name, s in config.switches.items()},
        "rest": (config.addresses, config.hostnames, config.block_sizes),
    }


def assert_same_cluster(path, expected=None):
    """Every difference in a setting must be in the remarks, and none may end jobs."""
    imported = import_slurm(path)
    before, after = expected or read_config(SiteFiles(path), str(path.parent)), rendered(imported)
    assert meaning(after) == meaning(before)
    for scope, old, new in (("slurm", before.settings, after.settings), ("cgroup", before.cgroup, after.cgroup)):
        for key in (old.keys() | new.keys()) - {"ClusterName"}:
            if old.get(key) != new.get(key):
                assert key in "".join(imported.remarks)
                # No Slurm has ever run with an option that it does not know.
                cost = setting_cost(scope, key, old.get(key), new.get(key), OLDEST)
                assert cost < Cost.ENDS_JOBS or not lookup(scope, key), key
    assert after.settings["ClusterName"] == before.settings["ClusterName"].lower()
    return imported, after


def test_a_plain_site_gives_a_short_file(write):
    path = write(
        slurm=HEAD
        + "GresTypes=gpu\nNodeName=g[1-2] CPUs=8 Boards=1 SocketsPerBoard=1 CoresPerSocket=4 ThreadsPerCore=2 "
        "RealMemory=8192 Gres=gpu:2\nPartitionName=gpu Nodes=g[1-2] Default=YES MaxTime=96:00:00 State=UP",
        gres="Name=gpu File=/dev/nvidia[0-1]",
    )
    result = CliRunner().invoke(app, ["slurm", str(path)])
    assert (result.exit_code, result.stderr) == (0, "")
    assert result.stdout.split("\n\n") == [
        "name: north\ndefaults: slurm\ncontroller: ctl",
        "nodes:\n  - names: g[1-2]\n    sockets: 1\n    cores_per_socket: 4\n    threads_per_core: 2\n"
        "    memory: 8G\n    gpus: {count: 2}",
        "queues:\n  - {name: gpu, nodes: 'g[1-2]', default: true, max_time: 4d}",
        "slurm:\n  GresTypes: gpu\n",
    ]


def test_the_whole_grammar_carries_over(write):
    imported, after = assert_same_cluster(write(**WILD))
    assert imported.remarks == ()
    assert after.controllers == ("c1(192.0.2.99)", "spare(spare.example.org)")
    assert (after.nodes["c3"].get("State"), after.nodes["c3"].get("Reason")) == ("DOWN", "bad fan")


def test_blocks_and_dynamic_nodes(write):
    more = "TopologyPlugin=topology/block MaxNodeCount=9\nNodeSet=s Feature=f\nPartitionName=d Nodes=n1,s"
    _, after = assert_same_cluster(write(slurm=SMALL + more, topology="BlockName=b Nodes=n[1-4]\nBlockSizes=4"))
    assert [partition.sets for partition in after.partitions.values()] == [(("ALL", ""),), (("s", "f"),)]
    assert (list(after.switches), after.block_sizes) == (["b"], "4")


def test_old_options_are_translated_or_reported(write):
    old = "ControlMachine=old\nControlAddr=192.0.2.1\nFastSchedule=2\nSelectType=select/cons_res\nSchedulerPort=7321\n"
    text = SMALL.replace("SlurmctldHost=ctl\n", old) + "TaskPluginParam=Cores,Sched Homemade=1"
    imported, after = assert_same_cluster(write(slurm=text))
    assert after.controllers == ("old(192.0.2.1)",)
    assert after.settings == {
        "ClusterName": "north",
        "SlurmdParameters": "config_overrides",
        "SelectType": "select/cons_tres",
        "TaskPluginParam": "Cores",
    }
    assert imported.remarks[0] == "slurm.conf:4: FastSchedule=2 is now SlurmdParameters=config_overrides"


def test_the_target_release_decides_what_stays(write):
    path = write(slurm=SMALL, cgroup="CgroupAutomount=yes\nConstrainKmemSpace=no")
    assert list(rendered(import_slurm(path)).cgroup) == ["CgroupAutomount"]
    assert list(rendered(import_slurm(path, DEFAULT)).cgroup) == []
    assert list(rendered(import_slurm(path, OLDEST), OLDEST).cgroup) == ["CgroupAutomount", "ConstrainKmemSpace"]


def test_options_of_a_newer_slurm_set_the_version(write):
    imported = import_slurm(write(slurm=SMALL + "PrologTimeout=9"))
    assert "{version: '25.05'}" in imported.text
    assert rendered(imported, SlurmVersion(25, 5)).settings["PrologTimeout"] == "9"


@pytest.mark.parametrize(
    ("texts", "remark"),
    [
        ({"slurm": SMALL + "PartitionName=a Default=YES\nPartitionName=b Default=YES"}, "the last one wins"),
        ({"slurm": SMALL + "PartitionName=a MaxTime=5 DefaultTime=9"}, "DefaultTime of a is left out"),
        ({"slurm": SMALL + "GresTypes=gpu\nNodeName=g Gres=gpu:1"}, "no gres.conf here covers g"),
        ({"slurm": SMALL + "PartitionName=q MaxTime=soon"}, "slurm.conf:5: left out: MaxTime takes"),
        ({"slurm": SMALL + "ControlMachine=other"}, "ControlMachine is left out"),
        ({"slurm": SMALL.replace("ClusterName=north", "")}, "has no ClusterName"),
        ({"slurm": SMALL.encode() + b"MailDomain=caf\xe9"}, "take it out of MailDomain"),
        ({"slurm": SMALL, "gres": "Name=gpu File=/dev/nvidia0"}, "applies to no node"),
        ({"slurm": SMALL, "topology": "SwitchName=s Nodes=n1 LinkSpeed=9"}, "LinkSpeed is left out"),
        ({"slurm": SMALL, "topology": "SwitchName=s Nodes=gone\nSwitchName=t Switches=s"}, "s,t is left out"),
        ({"slurm": SMALL, "plugstack": ""}, "plugstack.conf: not imported"),
    ],
)
def test_nothing_is_dropped_silently(write, texts, remark):
    assert remark in "\n".join(import_slurm(write(**texts)).remarks)


def test_an_absolute_include_is_found_beside_the_copy(write):
    path = write(slurm=HEAD + "include /no/such/place/nodes.conf\nPartitionName=p Nodes=ALL", nodes="NodeName=beside")
    imported = import_slurm(path)
    assert list(rendered(imported).nodes) == ["beside"]
    assert imported.remarks == ("/no/such/place/nodes.conf: read from nodes.conf, which lies beside slurm.conf",)


def test_a_copy_does_not_take_the_includes_of_this_machines_cluster(write, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("etc")
    (elsewhere / "nodes.conf").write_text("NodeName=named")
    path = write(slurm=f"{HEAD}Include {elsewhere}/nodes.conf\nPartitionName=p Nodes=ALL", nodes="NodeName=beside")
    assert list(rendered(import_slurm(path)).nodes) == ["named"]
    (elsewhere / "slurm.conf").touch()
    assert list(rendered(import_slurm(path)).nodes) == ["beside"]


def test_a_self_built_slurm_is_recognised_in_place(tmp_path):
    for name, text in (("sbin/slurmctld", ""), ("etc/slurm/slurm.conf", SMALL)):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    slurm = load(import_slurm(tmp_path / "etc/slurm").text.encode()).clusters[0].config.packages.slurm
    assert (slurm.prefix, slurm.config_dir) == (str(tmp_path), f"{tmp_path}/etc/slurm")


@pytest.mark.parametrize(
    "data",
    [
        SMALL.replace("\n", "\r\n").encode("utf-8-sig"),
        SMALL.replace("\n", "\r").encode(),
        SMALL.encode("utf-16"),
        f"# Zürich\n{SMALL}\x1a".encode("cp1252"),
        f"\ufeff{SMALL}".encode("utf-16-be"),
        f"{SMALL}\n# cut off".encode("utf-16")[:-1],
    ],
    ids=["windows", "cr", "utf-16", "latin", "utf-16-be", "utf-16-cut-off"],
)
def test_other_ways_to_save_a_file_give_the_same_import(write, data):
    assert import_slurm(write(slurm=data)).text == import_slurm(write(slurm=SMALL)).text


def test_an_included_file_may_have_a_latin_1_name(write, tmp_path):
    (tmp_path / "z\udcfcrich.conf").write_text(SMALL)
    included = import_slurm(write(slurm=b"Include " + bytes(tmp_path) + b"/z\xfcrich.conf\n"))
    assert included.text == import_slurm(write(slurm=SMALL)).text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no SlurmctldHost"),
        (HEAD, "has no PartitionName"),
        (HEAD + "Include absent.conf", "slurm.conf:3: the included file .*absent.conf is missing"),
        (HEAD + "Include slurm.conf", "slurm.conf:3: the files include each other in a loop"),
        (HEAD + "NodeName=n[1-999999999]", "slurm.conf:3: .* more than 200,000 hosts"),
        (SMALL + "PartitionName=a;b", r"queues\[1\].name: 'a;b' is not allowed"),
        (SMALL.replace(" ", "\u00a0"), "slurm.conf:4: holds a no-break space"),
        ("name: north", "slurm.conf:1: expected Key=value"),
    ],
)
def test_bad_input_is_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        import_slurm(write(slurm=text))


@pytest.mark.parametrize(("name", "times"), [("slurm", 60), ("gres", 30), ("topology", 30), ("cgroup", 30)])
def test_damaged_sites_are_imported_or_refused(write, name, times):
    outcomes = set()
    write(**WILD)
    for text in damaged(WILD[name], times, '\n\0 \\#"=[](),:-09é$', most=2):
        try:
            outcomes.add(bool(rendered(import_slurm(write(**{name: text}))).nodes))
        except InputError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.slow
def test_every_sample_site(shared):
    paths = sorted(shared.glob("samples/slurm-sites/*/slurm.conf"))
    assert len(paths) >= 10
    for path in paths:
        files = dict(gres_for_gpus(path))
        assert_same_cluster(path, read_config(files, str(path.parent)) if files else None)


def gres_for_gpus(path: Path):
    """One sample was published without its gres.conf, for which the import assumes the usual devices."""
    if path.parent.name == "shine-gpu":
        counts = {"coruscant,dagobah,hoth": 8, "eureka": 10, "tatooine": 4}
        lines = (f"NodeName={names} Name=gpu File=/dev/nvidia[0-{count - 1}]" for names, count in counts.items())
        yield from ((str(file), file.read_text()) for file in path.parent.glob("*.conf"))
        yield f"{path.parent}/gres.conf", "\n".join(lines)


def test_repeated_scripts_all_survive_in_their_order(write):
    path = write(slurm=SMALL + "Prolog=/b/first\nEpilog=/x,y\nprolog=/a/second.d/*")
    imported = import_slurm(path)
    assert ("  Prolog: [/b/first, /a/second.d/*]\n" in imported.text, imported.remarks) == (True, ())
    text = render_site(load(imported.text.encode()))["north/slurm.conf"]
    assert "\nProlog=/b/first\nProlog=/a/second.d/*\nEpilog=/x,y\n" in text
    with pytest.raises(InputError, match=r"slurm.Prolog: Slurm before 24.05 runs only one Prolog"):
        load(imported.text.encode(), versions=OLDEST)
    assert rendered(import_slurm(path, OLDEST), OLDEST).settings["Prolog"] == "/a/second.d/*"


def test_what_dynamic_nodes_read_survives(write):
    gres = "NodeName=g1,d[1-2] Name=nic Count=2\nAutoDetect=nvml\nName=shard Count=8\n"
    more = "MaxNodeCount=99 GresTypes=gpu,nic,shard TopologyPlugin=topology/tree\nNodeName=g1 Gres=gpu:2,nic:2,shard:8"
    imported, _ = assert_same_cluster(write(slurm=SMALL + more, gres=gres, topology="SwitchName=s Nodes=n1,d[1-2]"))
    files = render_site(load(imported.text.encode()))
    assert imported.remarks == ()
    assert files["north/gres.conf"].splitlines()[1:] == [
        "NodeName=d[1-2] Name=nic Count=2",
        "AutoDetect=nvml",
        "Name=shard Count=8",
        "NodeName=g1 Name=nic Count=2",
    ]
    assert "Nodes=d[1-2],n1" in files["north/topology.conf"]


def test_what_a_setting_names_survives(write):
    lines = "PowerAction=wake Program=/bin/wake location=slurmctld\nResumeProgram=wake SuspendExcNodes=low:1,n4\n"
    imported = import_slurm(write(slurm=f"{SMALL}{lines}NodeSet=low Nodes=n[1-2]"))
    text = render_site(load(imported.text.encode()))["north/slurm.conf"]
    assert "\nSuspendExcNodes=n[1-2]:1,n4\nPowerAction=wake Location=slurmctld Program=/bin/wake\n" in text


@pytest.mark.parametrize(
    ("lines", "difference"),
    [
        ("SchedulerPort=7321", "SchedulerPort was 7321, and is unset"),
        ("DefaultStoragePass=s3cret", "DefaultStoragePass was a password, and is unset"),
        ("NodeName=m[1-2] Homemade=1", "node m[1-2]: Homemade was 1, and is unset"),
        ("PartitionName=q MaxTime=5 DefaultTime=9", "partition q: DefaultTime was 00:09:00, and is unset"),
    ],
)
def test_the_import_lists_how_its_result_differs(write, lines, difference):
    remarks = import_slurm(write(slurm=SMALL + lines)).remarks
    assert [remark for remark in remarks if "differs" in remark] == [f"differs from the source: {difference}"]
    assert "s3cret" not in "".join(remarks)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (SMALL.replace("=ctl", "=ctl.") + "SlurmctldHost=spare", 2),
        (SMALL.replace("north", "no/rth"), 1),
        (SMALL + "PartitionName=a%b Nodes=n1\nPartitionName=q", 5),
        (SMALL + "NodeName=m%1 CPUs=2\nNodeName=z", 5),
        (SMALL + "NodeName=m NodeAddr=a%b\nNodeName=z NodeAddr=zz", 5),
    ],
)
def test_what_config_yml_cannot_say_is_named_by_its_line(write, text, line):
    with pytest.raises(InputError, match=rf"import again:\n  \S+/slurm.conf:{line}: "):
        import_slurm(write(slurm=text))
