import os
import signal
import time


def holds(site, host, path, text):
    """Read from outside the host, as a login would take too long to catch the moment."""
    file = site.lab.state_dir / "hosts" / host / "root" / path.lstrip("/")
    return file.exists() and text in file.read_text()


def kill_during(site, announced, begun=lambda: True):
    """SIGKILL for an apply and all that it started, once it announces this phase and the phase shows on the hosts."""
    with site.started("apply", "--wait", "10m", "--move-jobs", "old=a") as apply:
        seen = []
        for line in apply.stderr:
            seen.append(line)
            if announced in line:
                break
            assert "wait old" not in line, f"the run came to its wait before {announced!r}: {seen}"
        else:
            raise AssertionError(f"the run ended before {announced!r}: {seen}")
        while not begun() and apply.poll() is None:
            time.sleep(0.01)
        os.killpg(apply.pid, signal.SIGKILL)
        assert apply.wait() == -signal.SIGKILL


def test_a_run_killed_in_each_phase_is_finished_by_the_next(site, stream):
    first = site.config()
    for name in ("early", "late"):
        (site.path.parent / name).write_text(f"{name}\n")
    with site.editing() as config:
        config["queues"] += [{"name": "old", "nodes": "n2"}, {"name": "empty", "nodes": "n1"}]
        config["files"] = [{"path": "/etc/early", "source": "early"}]
    site.apply()
    running = site.start_blocked("-p", "old", "--mem=50")
    held = site.submit("true", "-p", "old", "--mem=50", "--hold")

    with site.editing() as config:
        config["users"].append({"name": "linus", "uid": "2003"})
        config["files"] = [{"path": "/etc/late", "source": "late"}]
        config["queues"] = [{"name": "a", "nodes": "n[1-2]"}, {"name": "new", "nodes": "ctl"}]
    kill_during(site, "add-user", lambda: holds(site, "ctl", "/etc/passwd", "linus"))
    kill_during(site, "write-file late", lambda: holds(site, "ctl", "/etc/late", "late"))
    kill_during(site, "add-node", lambda: holds(site, "ctl", "/etc/slurm/slurm.conf", "PartitionName=new"))
    kill_during(site, "add-node", lambda: holds(site, "ctl", "/var/lib/muster/state.json", '"served": true'))
    kill_during(site, "move-jobs")
    # With a job of the stream left in it, the next run would put its deletion off until after the later phases.
    site.await_no_jobs("--partition=empty")
    kill_during(site, "delete-queue", lambda: not holds(site, "ctl", "/etc/slurm/slurm.conf", "PartitionName=empty"))
    kill_during(site, "remove-file")
    kill_during(site, "wait old")
    site.release(running)
    site.controller.check_output("scontrol release %s", held)

    site.apply("--wait", "10m")
    assert site.plan()["steps"] == []
    assert site.queues() == {"a": "up", "new": "up"}
    assert not site.host("n1").file("/etc/early").exists
    for job in (running, held):
        site.await_state(job, "COMPLETED")
    site.write(first)
    site.apply("--wait", "10m")
