"""A node that registers by itself runs jobs, and keeps them through changes."""


def test_a_change_waits_for_the_jobs_that_need_a_dynamic_node(site):
    with site.editing() as config:
        config["queues"][0] |= {"nodes": "n1", "node_sets": "extra"}
        config["slurm"]["MaxNodeCount"] = "8"
    site.apply()
    site.upload("n2", "/etc/slurm/slurm.conf", site.controller.file("/etc/slurm/slurm.conf").content_string)
    site.upload("n2", "/etc/slurm/topology.conf", site.controller.file("/etc/slurm/topology.conf").content_string)
    slurmd = "systemd-run --unit=dynamic -p Delegate=yes /usr/sbin/slurmd -D -Z --conf Feature=extra"
    site.lab.run("n2", ["sh", "-c", f"systemctl stop slurmd && {slurmd}"], check=True)
    site.await_node("n2", "idle none")
    running = site.start_blocked("--constraint=extra", "--mem=50")
    held = site.submit("true", "--hold", "--constraint=extra", "--mem=50")

    with site.editing() as config:
        del config["queues"][0]["node_sets"], config["slurm"]["MaxNodeCount"]
    waiting = {item["target"]: sorted(item["jobs"]) for item in site.plan()["pending"]}
    assert waiting == {"MaxNodeCount": sorted([running, held]), "a": [held], "topology.conf": [held]}
    site.apply()
    site.controller.check_output(f"scontrol release {held}")
    site.finish(running, held)

    site.await_no_jobs()
    site.lab.run("n2", ["systemctl", "stop", "dynamic"], check=True)
    site.controller.check_output("scontrol delete NodeName=n2")
