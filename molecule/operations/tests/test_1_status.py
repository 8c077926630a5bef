import json

from tests.support.site import eventually

NAME = "<script>alert(2)</script>|\x1b[2J\nsecond line"


def samples(site, query):
    url = "http://127.0.0.1:9090/api/v1/query"
    reply = site.controller.check_output("curl -s %s --data-urlencode %s", url, f"query={query}")
    return json.loads(reply)["data"]["result"]


def test_status_shows_pools_jobs_and_a_page_with_names_as_text(site, tmp_path):
    running = site.submit_blocked("--partition=gpu", "--gpus=1", f"--job-name={NAME}")
    array = site.submit("true", "--hold", "--array=1-7%2")
    site.await_state(running, "RUNNING")

    cluster = site.status("--jobs", "--html", tmp_path / "status.html")
    queues = {queue["name"]: queue for queue in cluster["queues"]}
    gpu, batch = queues["gpu"], queues["batch"]
    assert (gpu["slot_type"], gpu["slots"], gpu["running"]) == ("cuda", {"used": 1, "free": 1, "total": 2}, 1)
    assert (batch["slot_type"], batch["state"], batch["nodes"], batch["pending"]) == ("cpu", "UP", 2, 7)
    assert batch["default"] and batch["defaults"]["max_time"] == "4-00:00:00" and gpu["defaults"]["cpus_per_gpu"] == 1
    assert batch["node_states"]["idle"] == 1 and "nodes" not in cluster
    assert {job["id"]: job["name"] for job in cluster["jobs"]}[running] == NAME
    page = (tmp_path / "status.html").read_text()
    assert "<script" not in page and "&lt;script&gt;alert(1)" in page and "&lt;script&gt;alert(2)" in page
    assert ">spine</text>" in page

    def free_gpus():
        return [sample["value"][1] for sample in samples(site, 'muster_queue_gpus_free{queue="gpu"}')]

    eventually(lambda: free_gpus() == ["1"], "Prometheus counting one free GPU")
    site.controller.check_output("scancel %s", array)
    site.release(running)
    eventually(lambda: free_gpus() == ["2"], "Prometheus counting two free GPUs")


def test_prometheus_scrapes_every_host_and_listens_on_loopback(site):
    def scraped():
        """Recent ones: until Muster wrote its settings, the package's own had Prometheus scrape localhost."""
        return {sample["metric"]["instance"] for sample in samples(site, "last_over_time(node_load1[30s])")}

    eventually(lambda: scraped() == {"ctl", "n1", "n2"}, "a sample from each host")
    assert site.host("n1").run("bash -c 'exec 3</dev/tcp/ctl/9090'").failed


def test_the_playbook_prints_the_status(site):
    output = site.playbook("status", "-e", "muster_nodes=true").output
    assert "batch*" in output and "batch,gpu" in output
