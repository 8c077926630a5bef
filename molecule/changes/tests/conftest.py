import pytest

from tests.support.site import eventually


@pytest.fixture
def stream(site):
    """Jobs keep arriving during the test, and every one of them must complete. Gives the ids so far."""
    controller = site.controller
    controller.check_output("rm -f /tmp/stream.*")
    site.upload("ctl", "/tmp/stream.sh", site.path.with_name("stream.sh").read_text())
    controller.check_output("systemd-run --collect --unit=stream --uid=ada sh /tmp/stream.sh")

    def ids():
        return controller.run("cat /tmp/stream.ids").stdout.split()

    eventually(lambda: controller.check_output("squeue -h -n stream -t running"), "a running job")
    yield ids
    controller.check_output("touch /tmp/stream.stop")
    eventually(lambda: controller.run("systemctl is-active stream").failed, "the end of the stream")
    site.await_no_jobs("--name=stream")
    states = dict(map(str.split, controller.check_output("squeue -h -t all -n stream -o '%i %T'").splitlines()))
    lost = {job: states.get(job) for job in ids() if states.get(job) != "COMPLETED"}
    assert lost == {}, "\n".join(traces(site, job) for job in lost)


def traces(site, job):
    """The job's output, and what the daemons logged around it."""
    script = f"cat /tmp/stream-{job}.out; grep -h -C2 -E '(JobId=|job |\\[){job}\\b' /var/log/slurm/*.log | tail -n 30"
    hosts = filter(site.lab.is_running, site.lab.hosts())
    return "\n".join(f"{host}:\n{site.lab.run(host, ['sh', '-c', script]).stdout}" for host in hosts)
