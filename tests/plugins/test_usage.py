import pytest

from tests.support.usage import node, reading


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
