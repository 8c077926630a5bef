from muster.subjects.monitoring.host import queue_metrics
from tests.support.usage import node, reading


def test_metrics_say_nothing_of_queues_while_slurm_is_silent():
    assert 'muster_queue_cpus_free{cluster="c",queue="q0"} 5\n' in queue_metrics.metrics(
        "c", reading([node("n1", cpus=3)])
    )
    assert queue_metrics.metrics("c", None).splitlines()[2:] == ['muster_slurm_up{cluster="c"} 0']


def test_only_cloud_nodes_that_are_up_are_discovered():
    nodes = [node("n1"), node("n2", "IDLE+CLOUD"), node("n3", "IDLE+CLOUD+POWERED_DOWN")]
    assert queue_metrics.cloud_targets(reading(nodes)) == [{"targets": ["10.0.0.2:9100"], "labels": {"instance": "n2"}}]
