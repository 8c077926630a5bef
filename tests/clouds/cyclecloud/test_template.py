import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from muster.clouds.cyclecloud.arrays import Array
from muster.clouds.cyclecloud.attributes import Attributes
from muster.clouds.cyclecloud.settings import offline_files
from muster.clouds.cyclecloud.standin import templates
from muster.clouds.cyclecloud.template import template
from muster.config.problems import ConfigError
from muster.render.facts import Facts
from muster.site.load import load
from tests.support.cyclecloud import DECLARED, config, queue


def loaded(values):
    return load(json.dumps(values, indent=1).encode())


def text_of(values):
    return offline_files(loaded(values).clusters[0], Facts())["cyclecloud.txt"]


def arrays_of(values):
    parsed = templates.parse(text_of(values), "campus", {})
    return {name: templates.inherited(record, parsed.nodes) for name, record in parsed.arrays.items()}


def with_queue(**more):
    return config() | {"queues": [queue("q", **more)]}


def test_one_array_for_each_cyclecloud_queue_and_no_secret(monkeypatch):
    monkeypatch.setenv("CC_PASSWORD", "not-for-the-template")
    values = config()
    values["queues"].append({"name": "local", "nodes": "ctl"})
    assert {name: record["MachineType"] for name, record in arrays_of(values).items()} == DECLARED
    assert text_of(values) == text_of(values) and "not-for-the-template" not in text_of(values)


def test_no_such_queue_no_template():
    assert not offline_files(loaded(config() | {"queues": [{"name": "a", "nodes": "ctl"}]}).clusters[0], Facts())


def test_a_full_array_is_laid_out_as_cyclecloud_reads_it():
    own = {
        "region": "eastus",
        "cluster_init": [{"spec": "site:gpu:1.0.0", "attributes": {"Optional": "true"}}],
        "volumes": [{"name": "scratch", "size": "1T", "type": "Premium_LRS", "mount": "scratch"}],
        "network_interfaces": [{"name": "eth0", "public_ip": "false"}],
        "attributes": {"ImagePlan": {"Publisher": "acme"}, "Zone": ["1", "2"]},
        "configuration": {"slurm.dampen_memory": "8"},
    }
    values = with_queue(
        size="Standard_HB120rs_v3", image="hpc", spot=True, max_price="0.00001", max_cores=960, cyclecloud=own
    )
    values["images"] = [{"name": "hpc", "id": "acme:hpc:v2:latest"}]
    shared = {"slurm": {"version": "23.11", "dampen_memory": "5"}, "cyclecloud.mounts.home.options": "rw,hard"}
    values["cyclecloud"] |= {"cluster_init": "cyclecloud/slurm:default", "configuration": shared}
    assert text_of(values).partition("\n\n")[2] == FULL


FULL = """\
[cluster campus]
Autoscale = true

    [[nodearray q]]
    Credentials = azure
    ImageName = acme:hpc:v2:latest
    ShutdownPolicy = Terminate
    Azure.MaxScaleSetSize = 100
    MachineType = Standard_HB120rs_v3
    Region = eastus
    SubnetId = hpc/net/nodes
    MaxCount = 4
    MaxCoreCount = 960
    Interruptible = true
    MaxPrice = 0.00001
    ImagePlan.Publisher = acme
    Zone = 1, 2

        [[[configuration]]]
        slurm.hpc = true
        slurm.version = "23.11"
        slurm.dampen_memory = 8
        cyclecloud.mounts.home.options = "rw,hard"
        slurm.autoscale = true
        slurm.partition = q
        slurm.default_partition = true

        [[[volume scratch]]]
        Size = 1024
        StorageAccountType = Premium_LRS
        Mount = scratch

        [[[network-interface eth0]]]
        AssociatePublicIpAddress = false

        [[[cluster-init cyclecloud/slurm:default]]]

        [[[cluster-init site:gpu:1.0.0]]]
        Optional = true
"""


@pytest.mark.parametrize("name", ["123", "true", "1.5"])
def test_a_name_that_looks_like_something_else_stays_text(name):
    assert arrays_of(config({name: "Standard_D4s_v5"}))[name]["Configuration"]["slurm"]["partition"] == name


@pytest.mark.parametrize(
    ("written", "read"), [("7.10", "7.10"), ("0755", "0755"), ('"8"', "8"), ("TRUE", True), ("", "")]
)
def test_values_are_typed_by_their_look_unless_that_loses_something(written, read):
    value = arrays_of(with_queue(cyclecloud={"attributes": {"Key": written}}))["q"]["Key"]
    assert (value, type(value)) == (read, type(read))


SCALARS = st.text() | st.integers() | st.booleans() | st.floats(-1e9, 1e9)


@given(SCALARS | st.lists(SCALARS))
def test_any_live_value_comes_back_from_a_template(value):
    made = template("c", [Array("a", Attributes({"Configuration.x": value}))])
    assert templates.parse(made.text, "c", made.parameters).arrays == {"a": {"Configuration": {"x": value}}}


@pytest.mark.parametrize(
    ("more", "said"),
    [
        *(
            ({"cyclecloud": {"attributes": {"A": text}}}, "cannot hold")
            for text in ("a\n[[node x]]", "$X", "a # b", 'a"b', "`1h`")
        ),
        ({"cyclecloud": {"attributes": {"a]]": "1"}}}, "letters, digits"),
        ({"cyclecloud": {"attributes": {"maxcount": "1"}}}, "max_nodes"),
        ({"cyclecloud": {"attributes": {"A.b": "1", "a": {"B": "2"}}}}, "set twice"),
        ({"cyclecloud": {"attributes": {"A": "1", "A.b": "2"}}}, "both a value and"),
        ({"cyclecloud": {"configuration": {"slurm.autoscale": "false"}}}, "sets this itself"),
        ({"cyclecloud": {"cluster_init": ["a:b:1", "x/a:b:2"]}}, "used twice"),
        ({"cyclecloud": {"cluster_init": ["nonsense"]}}, "project:spec"),
        ({"cyclecloud": {"volumes": [{"name": "data"}]}}, "nothing else"),
        ({"cyclecloud": {"subnet": "compute"}}, "resource-group/network/subnet"),
        ({"cyclecloud": {"array": "Defaults"}}, "reserves"),
        ({"image": "a:b:c:$Version"}, "image"),
    ],
)
def test_bad_input_is_refused_with_its_line(more, said):
    with pytest.raises(ConfigError, match=rf"config\.yml:\d+: queues\[0\].*{said}"):
        loaded(with_queue(**more))


def test_two_queues_cannot_share_an_array():
    with pytest.raises(ConfigError, match="ignores case"):
        loaded(config() | {"queues": [queue("a"), queue("b", cyclecloud={"array": "A"})]})


def test_a_ca_file_must_hold_a_certificate():
    with pytest.raises(ConfigError, match="holds no certificate"):
        load(json.dumps(config(ca_file="ca.pem")).encode(), read_file=lambda name: b"hello")


def test_keys_that_an_existing_scheduler_ignores_are_named():
    values = config(scheduler="existing") | {"users": [{"name": "ada"}]}
    values["queues"][0]["max_time"] = "1h"
    assert sum("has no effect" in warning for warning in loaded(values).warnings) == 2


def test_a_cluster_cannot_inherit_an_existing_scheduler_and_so_see_its_arrays_as_stale():
    south = {"name": "south", "controller": "ctl2", "queues": [{"name": "a", "nodes": "s1"}]}
    with pytest.raises(ConfigError, match=r"additional_clusters\[0\]\.queues: .*needs a CycleCloud queue"):
        loaded(config(scheduler="existing", cluster="slurm1") | {"additional_clusters": [south]})
