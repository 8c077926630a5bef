import json
from concurrent.futures import ThreadPoolExecutor

from tests.support.site import eventually


def test_no_request_is_dropped_while_the_controller_restarts(site):
    """From a node, and from the controller's own host."""
    job, hosts = site.start_blocked("--nodelist=n1", "--mem=50"), ("n1", "ctl")
    program = site.path.with_name("ask_without_pause.py").read_text()
    with site.editing() as config:
        config["slurm"]["SlurmctldParameters"] = "enable_configless"
    with ThreadPoolExecutor() as pool:
        argv = ["runuser", "-u", "ada", "--", "python3", "-", job]
        clients = [pool.submit(site.lab.run, host, argv, input=program, check=True) for host in hosts]
        try:
            eventually(lambda: all(site.host(host).file("/tmp/ask.begun").exists for host in hosts), "a first answer")
            assert "restart  slurmctld" in site.apply().stdout
        finally:
            for host in hosts:
                site.host(host).check_output("touch /tmp/ask.stop")
    assert [list(json.loads(client.result().stdout)) for client in clients] == [["answered"]] * 2
    assert "muster" not in site.controller.check_output("nft list tables")
    site.finish(job)
