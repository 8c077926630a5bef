"""From config.yml to Slurm's settings and the scripts around jobs."""

import re
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from muster.config.problems import ConfigError
from muster.render.facts import Facts, Host
from muster.render.hosts import host_state
from muster.schedulers.managed.render.slurm import slurm_config
from muster.site.load import load
from muster.slurm.version import SlurmVersion
from muster.subjects.jobs.routing import routing

GPU_NODE = {"names": "g", "sockets": 2, "cores_per_socket": 10, "threads_per_core": 2, "gpus": 8}


def site(**keys):
    config = {"name": "c", "controller": "ctl", "queues": [{"name": "q", "nodes": "n"}]} | keys
    return load(yaml.safe_dump(config).encode(), read_file=lambda name: name.encode())


def files(cluster, name, role="jobs"):
    state = host_state(Host(cluster, Facts(), cluster.kinds(name), group=cluster.nodes.get(name))).get(role)
    return {file.path.rpartition("/")[2]: file.data.decode() for file in state.files} if state else {}


def test_a_plain_cluster_gets_no_script_and_no_hook():
    cluster = site().clusters[0]
    assert not [name for role in ("gpu", "jobs") for host in ("ctl", "n") for name in files(cluster, host, role)]
    written = slurm_config(cluster, Facts()).settings
    assert not written.keys() & {"Prolog", "TaskProlog", "PrologFlags", "JobSubmitPlugins", "CliFilterPlugins"}


def test_an_imported_cluster_gets_nothing_that_it_does_not_ask_for():
    queues = [{"name": "q", "nodes": "n", "default": True}, {"name": "gpu", "nodes": "g"}]
    written = slurm_config(site(defaults="slurm", nodes=[GPU_NODE], queues=queues).clusters[0], Facts()).settings
    assert not written.keys() & {"Prolog", "JobSubmitPlugins", "EnforcePartLimits", "SchedulerParameters"}


def test_a_queue_overrides_the_cluster():
    own = {"cpus_per_gpu": 2, "memory_per_gpu": "1G", "allow_root": True, "preemptible": False}
    queues = [{"name": "a", "nodes": "g"}, {"name": "b", "nodes": "g"} | own]
    common = {"cpus_per_gpu": 4, "memory_per_gpu": "8G", "allow_root": False, "preemptible": True, "grace_time": "2m"}
    config = slurm_config(site(nodes=[GPU_NODE], queues=queues, **common).clusters[0], Facts())
    keys = ("DefCpuPerGPU", "DefMemPerGPU", "DisableRootJobs", "PreemptMode", "PriorityTier")
    assert [config.partitions["a"].options.get(key) for key in keys] == ["4", "8192", "YES", "REQUEUE", "1"]
    assert [config.partitions["b"].options.get(key) for key in keys] == ["2", "1024", None, "OFF", "2"]
    assert config.settings["KillWait"] == "120"


@pytest.mark.parametrize(("chosen", "order"), [({}, "b c spare"), ({"default_queue": "c"}, "c b spare")])
def test_the_order_of_gpu_queues(chosen, order):
    queues = [{"name": "spare", "nodes": "g", "preemptible": True}, {"name": "cpu", "nodes": "n"}]
    queues += [{"name": name, "nodes": "g"} for name in "bc"]
    assert list(routing(site(nodes=[GPU_NODE], queues=queues, gpu=chosen).clusters[0], Facts()).offers) == order.split()


@pytest.mark.parametrize(("cpus", "is_cut"), [(3, False), (4, False), (5, True), (7, False)])
def test_cpus_are_cut_only_where_rounding_alone_would_strand_gpus(cpus, is_cut):
    cluster = site(nodes=[GPU_NODE], queues=[{"name": "q", "nodes": "g", "cpus_per_gpu": cpus}]).clusters[0]
    assert ("job_submit.lua" in files(cluster, "ctl")) == is_cut


@pytest.mark.parametrize(
    ("rules", "flags"), [((False, True), ["", "--allow-busy"]), ((True, False), ["--allow-busy", ""])]
)
def test_a_queue_decides_whether_busy_cards_are_allowed(rules, flags):
    queues = [{"name": "a", "nodes": "g"}, {"name": "esac", "nodes": "g", "allow_busy_gpus": rules[1]}]
    prolog = files(site(nodes=[GPU_NODE], queues=queues, allow_busy_gpus=rules[0]).clusters[0], "g")["prolog"]
    script = prolog.replace("/usr/local/sbin/muster-gpu-check --before-job", "echo")
    said = [
        subprocess.check_output(["/bin/sh", "-c", script], env={"SLURM_JOB_PARTITION": queue, "SLURM_JOB_GPUS": "0"})
        for queue in ("a", "esac")
    ]
    assert [line.decode().strip() for line in said] == flags


@settings(max_examples=25)
@given(st.text("ab'\"\\$`%(){};#*= é", min_size=1).filter(lambda text: text == text.strip()))
def test_a_value_reaches_the_job_as_it_was_written(value):
    script = files(site(environment={"X": value}).clusters[0], "n")["task-prolog"]
    assert subprocess.check_output(["/bin/sh", "-c", script], env={}).decode() == f"export X={value}\n"


@pytest.mark.parametrize(
    ("address", "server"), [("192.0.2.9", "192.0.2.9:6817"), ("2001:db8::9", "[2001:db8::9]:6817")]
)
def test_a_configless_node_is_told_the_controllers_address_and_port(address, server):
    cluster = site(configless=True, addresses={"ctl": address}).clusters[0]
    assert server in files(cluster, "n", "slurm_node")["slurmd.service"]


def test_configless_nodes_get_their_tmp_root_from_the_controller():
    cluster = site(configless=True, nodes=[{"names": "n", "tmp_root": "/scratch"}]).clusters[0]
    assert not files(cluster, "n")
    assert "NodeName=n BasePath=/scratch/slurm-job-tmp\n" in files(cluster, "ctl")["job_container.conf"]
    assert slurm_config(cluster, Facts(SlurmVersion(25, 11))).settings["NamespaceType"] == "namespace/tmpfs"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"prolog": "p", "slurm": {"prolog": "/p"}}, "slurm.prolog: .*name your script under prolog:"),
        ({"job_submit": "j", "slurm": {"JobSubmitPlugins": "lua"}}, "under job_submit:"),
        ({"network_interface": "ib0", "slurm": {"TaskProlog": "/t"}}, "use environment:"),
        ({"preemptible": True, "slurm": {"KillWait": 5}}, "set grace_time"),
        ({"grace_time": "unlimited"}, "between 1s and 18h"),
        ({"environment": {"A B": "x"}}, "a variable's name"),
        ({"network_interface": "ib0; reboot"}, "an interface's name"),
        ({"nodes": [{"names": "n", "tmp_root": "/tmp"}]}, "choose a folder elsewhere"),
        ({"nodes": [{"names": "n", "gpus": {"count": 2, "usable": [2]}}]}, "no card 2 among 2"),
        ({"nodes": [{"names": "n", "gpus": {"usable": []}}]}, "names no card"),
        ({"nodes": [{"names": "n", "gpus": {"driver": "distribution"}}]}, "Add vendor"),
        ({"nodes": [{"names": "n", "gpus": {"driver": "570"}}]}, "write distribution"),
        ({"gpu": {"default_queue": "qq"}}, "did you mean q"),
    ],
)
def test_bad_input(keys, message):
    with pytest.raises(ConfigError, match=rf"config.yml:\d+: .*{message}"):
        site(**keys)


def test_a_queue_that_nothing_can_preempt_draws_a_warning():
    queues = [{"name": "a", "nodes": "n", "preemptible": True}, {"name": "b", "nodes": "m"}]
    assert re.search("nothing can preempt a", site(queues=queues).warnings[0])
    assert not site(queues=[queues[0], {"name": "b", "nodes": "n"}]).warnings
