from tests.support.site import eventually

FPGAS = {"name": "fpga", "count": 2}
LEAVES = [{"name": "left", "nodes": "n1"}, {"name": "right", "nodes": "n2"}]


def queues(**nodes):
    return {"queues": [{"name": name, "nodes": names} for name, names in nodes.items()]}


# Each replaces these keys of the file, and names an action that the run must show.
CHANGES = [
    ("add-queue", queues(a="n[1-2]", b="n2")),
    ("change-queue", {"queues": [{"name": "a", "nodes": "n[1-2]", "max_time": "2h"}, {"name": "b", "nodes": "n2"}]}),
    ("change-setting", {"slurm": {"MinJobAge": 86400, "KillWait": 20}}),
    ("change-topology", {"topology": {"switches": [*LEAVES, {"name": "top", "switches": ["left", "right"]}]}}),
    ("add-node", queues(a="n[1-2]", b="n[2-3]")),
    ("change-queue", queues(a="n1", b="n[2-3]")),
    ("delete-queue", queues(a="n1", renamed="n[2-3]")),
    ("change-node", {"nodes": [{"names": "n2", "features": "fast"}]}),
    ("change-node", {"nodes": [{"names": "n2", "sockets": 1, "cores_per_socket": 1, "threads_per_core": 1}]}),
    ("change-setting", {"slurm": {"MinJobAge": 86400, "MaxJobCount": 20000}}),
    ("change-setting", {"cgroup": {"MemorySwappiness": 10}}),
    ("change-node", {"nodes": [{"names": "n3", "gres": FPGAS, "memory": "2G"}]}),
    ("add-user", {"users": [{"name": "ada", "uid": 2001}, {"name": "grace", "uid": 2002}]}),
    (
        "change-queue",
        {"queues": [{"name": "a", "nodes": "n1"}, {"name": "renamed", "nodes": "n[2-3]", "default": True}]},
    ),
    ("change-setting", {"configless": True}),
    ("add-queue", queues(a="n1", renamed="n[2-3]", c="n[1,3]")),
    ("delete-node", {**queues(a="n1", renamed="n2", c="n1"), "nodes": []}),
    ("write-file", {"configless": False}),
    ("change-topology", {"topology": {}, "cgroup": {}}),
    ("delete-queue", {**queues(a="n[1-2]"), "slurm": {"MinJobAge": 86400}}),
]


def test_every_job_completes_through_twenty_changes(site, stream):
    first = site.config()
    site.write(first | queues(a="n[1-3]"))
    site.lab_up()
    config = first
    for number, (action, change) in enumerate(CHANGES):
        # However fast the applies are, the stream keeps ahead of them.
        eventually(lambda least=number + 2: len(stream()) >= least, "a further job")
        config = config | change
        site.write(config)
        assert f" {action} " in site.apply("--wait", "10m").output, change
    site.write(first)
    site.apply()
    assert site.plan() == {"steps": [], "pending": [], "refusals": [], "errors": [], "notes": [], "warnings": []}
    assert len(stream()) > len(CHANGES)
