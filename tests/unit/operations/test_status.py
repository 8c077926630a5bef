import xml.etree.ElementTree as ElementTree

import pytest

from muster.cli.status_page import draw, page
from muster.run.status_wording import status_lines
from muster.subjects.monitoring.host import queue_metrics
from plugins.module_utils import usage
from tests.support.model_site import said

SCRIPT = "<script>alert(1)</script>"


def node(name, state="IDLE", cpus=0, gres="(null)", used="", queues="q0"):
    return (
        f"NodeName={name} CPUAlloc={cpus} CPUEfctv=8 CPUTot=8 Gres={gres} GresUsed={used} NodeAddr=10.0.0.{name[1:]} "
        f"RealMemory=1024 AllocMem=0 State={state} Partitions={queues}\n"
    )


def reading(nodes, jobs=(), queues=1, calls=None):
    def ask(argv):
        (calls if calls is not None else []).append(argv)
        if argv[0] == "squeue":
            return "".join(f"{argv[-1].partition('%')[0]}{row}\n" for row in jobs)
        return "".join(nodes if argv[-1] == "node" else (f"PartitionName=q{n} State=UP\n" for n in range(queues)))

    return usage.read(ask)


def test_slurm_is_asked_three_times_however_many_queues_there_are():
    calls = []
    assert len(reading([node("n1")], queues=200, calls=calls)["queues"]) == 200
    assert len(calls) == 3


def test_only_nodes_in_service_have_free_gpus():
    states = {"n1": "MIXED", "n2": "MIXED+DRAIN", "n3": "IDLE+CLOUD+POWERED_DOWN", "n4": "IDLE+NOT_RESPONDING"}
    used = {"n1": "gpu:a100:2(IDX:0,2),gpu:t4:0(IDX:N/A)", "n2": "gpu:a100:1(IDX:0),gpu:t4:0(IDX:N/A)"}
    nodes = [node(name, state, 0, "gpu:a100:3(S:0,1),gpu:t4:1", used.get(name, "")) for name, state in states.items()]
    (queue,) = reading(nodes)["queues"]
    assert queue["gpus"] == {"used": 3, "free": 2, "total": 16}
    assert queue["node_states"] == {"mixed": 1, "draining": 1, "off": 1, "down": 1}


@pytest.mark.parametrize(
    ("used", "cards"), [("gpu:(null):1(IDX:0),shard:5", 3), ("gpu:0(IDX:N/A),shard:(null):2(1/4,0/4,1/4,0/4)", 2)]
)
def test_a_shared_card_is_not_free(used, cards):
    assert reading([node("n1", "MIXED", 1, "gpu:4,shard:16", used)])["nodes"][0]["gpus"]["used"] == cards


def test_jobs_count_by_task_and_a_name_cannot_forge_one():
    jobs = [
        "7_[1-9:2,12%3]|PENDING|q0,q1||ada|1|0:00|Priority|a",
        "8|RUNNING|q0|n1|ada|1|0:05|None|b\n9|RUNNING|q1|n1|bob|1|0:05|None|forged",
        "6|COMPLETED|q0|n1|ada|1|0:05|None|c",
    ]
    counts = [(queue["running"], queue["pending"]) for queue in reading([], jobs, 2)["queues"]]
    assert counts == [(1, 6), (0, 6)]


def test_metrics_say_nothing_of_queues_while_slurm_is_silent():
    assert 'muster_queue_cpus_free{cluster="c",queue="q0"} 5\n' in queue_metrics.metrics(
        "c", reading([node("n1", cpus=3)])
    )
    assert queue_metrics.metrics("c", None).splitlines()[2:] == ['muster_slurm_up{cluster="c"} 0']


def test_only_cloud_nodes_that_are_up_are_discovered():
    nodes = [node("n1"), node("n2", "IDLE+CLOUD"), node("n3", "IDLE+CLOUD+POWERED_DOWN")]
    assert queue_metrics.cloud_targets(reading(nodes)) == [{"targets": ["10.0.0.2:9100"], "labels": {"instance": "n2"}}]


def test_a_pending_removal_shows_with_its_jobs(site):
    site.declare(a="n[1-4]", old="n1")
    site.apply()
    job = site.slurm.submit("old")
    site.declare(a="n[1-4]")
    site.apply()
    (report,) = site.apply(job="status")["reports"]
    assert report["removals"] == [{"kind": "queue", "target": "old", "jobs": [job.id]}]
    assert {queue["name"]: queue["state"] for queue in report["queues"]} == {"a": "UP", "old": "DRAIN"}
    assert {module for module, _ in site.calls} == {"observe"}


def test_a_dead_controller_is_a_failure_and_not_an_empty_cluster(site):
    site.slurm.up = False
    outcome = site.apply(job="status")
    assert outcome["exit_code"] == 1 and outcome["reports"] == [] and "ctl: is dead" in said(outcome, "errors")


def report(**more):
    found = reading([node("n1"), node("n2"), node("n3")], [f"1|RUNNING|q0|n1|ada|1|0:05|None|{SCRIPT}\x1b[2J"])
    return {"name": "c", **found, "queues": [found["queues"][0] | {"metadata": {"owner": SCRIPT}}], **more}


def test_the_page_shows_markup_as_text_and_needs_no_other_file():
    text = page([report(metadata={SCRIPT: SCRIPT})], [SCRIPT], "now")
    assert "<script" not in text and text.count("&lt;script&gt;alert(1)") == 5
    assert not any(mark in text for mark in ("src=", "href=", "url("))
    assert len(ElementTree.fromstring(text[text.index("<svg") : text.index("</svg>") + 6]).findall("rect")) == 4


def test_a_jobs_name_cannot_steer_the_terminal():
    text = "\n".join(line.text for line in status_lines([report()], nodes=False, jobs=True))
    assert f"{SCRIPT}?[2J" in text


def test_a_switch_is_drawn_above_and_between_its_children():
    leaves = [{"name": name, "switches": [], "nodes": nodes} for name, nodes in (("l1", "n1"), ("l2", "n2"))]
    drawing = draw(report(topology=[*leaves, {"name": "top", "switches": ["l1", "l2"], "nodes": ""}]))
    at = {switch["name"]: switch for switch in drawing.switches}
    assert at["l1"]["x"] < at["top"]["x"] < at["l2"]["x"] < at["no switch"]["x"] and at["top"]["y"] < at["l1"]["y"]
    assert len(drawing.links) == 2 and len(drawing.nodes) == 3


def test_the_five_keys_of_an_existing_scheduler_are_enough():
    bare = {"name": "c", "queues": [{"name": "hpc", "state": "UP", "nodes": 12, "running": 1, "pending": 2}]}
    assert list(status_lines([bare], True, True))[2].text.split() == ["hpc", "UP", "-", "-", "1", "2", "12"]
    assert "1 running, 2 pending" in page([bare], [], "now")
