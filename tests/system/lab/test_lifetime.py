import os
import signal
import ssl
import subprocess
import sys
import urllib.request

import pytest

from muster.lab import Lab, LabHost, tls
from tests.support.site import eventually

UP = "import sys; from muster.lab import *; Lab(sys.argv[1]).up([LabHost('one'), LabHost('two')])"

# Kills itself just before its Nth change to the machine: a program started, a file replaced or a folder made.
UP_UNTIL_KILLED = f"""
import itertools, os, sys, muster.lab
changes = itertools.count(1)
def watch(event, _):
    if event in ("subprocess.Popen", "os.rename", "os.mkdir") and next(changes) == int(sys.argv[2]):
        os.kill(os.getpid(), 9)
sys.addaudithook(watch)
{UP}
"""

SERVER = """
import sys, threading
from muster.lab import Lab, LabHost, tls
lab = Lab(sys.argv[1])
lab.add_host(LabHost("vm"))
context = tls.certificates(lab).server_context()
def serve(listener):
    while True:
        with context.wrap_socket(listener.accept()[0], server_side=True) as client:
            client.recv(4096)
            client.sendall(b"HTTP/1.0 200 OK\\r\\nContent-Length: 5\\r\\n\\r\\nhello")
for listener in lab.listen():
    threading.Thread(target=serve, args=[listener]).start()
print("port", listener.getsockname()[1], flush=True)
"""


def test_two_labs_share_nothing(new_lab, tmp_path, sh, traces):
    other = Lab(tmp_path / "other.yml")
    try:
        for lab in (new_lab, other):
            lab.up([LabHost("one")])
        assert new_lab.hosts() == other.hosts()
        sh(new_lab, "one", "touch /root/mine; systemd-run --unit only-here sleep 1h")
        look = "find /root /sys/fs/cgroup -name mine -o -name only-here.service"
        assert {"/root/mine"} < set(sh(new_lab, "one", look).split())
        assert sh(other, "one", look) == ""
    finally:
        other.down()
    assert traces(other) == []
    sh(new_lab, "one", "test -e /root/mine")


def test_down_ends_masters_services_and_frozen_processes(new_lab, sh, traces):
    new_lab.up([LabHost("one")])
    new_lab.start_service("idle", ["sleep", "1h"])
    sh(
        new_lab,
        "one",
        """systemd-run --unit cold sleep 1h; cd /sys/fs/cgroup
        if [ -d freezer ]; then
            mkdir freezer/cold; systemctl show -P MainPID cold >freezer/cold/cgroup.procs
            echo FROZEN >freezer/cold/freezer.state
        else systemctl freeze cold; fi""",
    )
    assert {trace.split()[0] for trace in traces(new_lab)} == {"mount", "cgroup", "process", "state"}
    assert any("[mux]" in trace for trace in traces(new_lab))
    new_lab.down()
    eventually(lambda: traces(new_lab) == [], timeout=30)
    assert not new_lab.exists
    new_lab.down()


def test_hosts_outlive_their_starter_and_hold_none_of_its_output(new_lab, sh):
    argv = [sys.executable, "-c", f"{UP}; import os; os.killpg(0, 9)", new_lab.config_path]
    done = subprocess.run(argv, capture_output=True, start_new_session=True, timeout=600)
    assert done.returncode == -signal.SIGKILL, done.stderr
    assert sh(new_lab, "two", "hostname") == "two"


def up_until_killed(lab, change):
    return subprocess.run([sys.executable, "-c", UP_UNTIL_KILLED, lab.config_path, str(change)]).returncode


def test_down_leaves_nothing_wherever_up_was_killed(new_lab, traces):
    new_lab.up([])
    new_lab.down()
    change = 1
    while (status := up_until_killed(new_lab, change)) != 0:
        assert status == -signal.SIGKILL
        new_lab.down()
        eventually(lambda: traces(new_lab) == [], timeout=30)
        change += 1 if change < 12 else 7
    assert change > 40


@pytest.mark.parametrize("change", [7, 12, 25, 45])
def test_the_next_up_finishes_one_that_was_killed(new_lab, sh, change):
    assert up_until_killed(new_lab, change) == -signal.SIGKILL
    new_lab.up([LabHost("one"), LabHost("two")])
    assert sh(new_lab, "one", "hostname") == "one"


def test_a_service_answers_on_both_sides_and_its_hosts_outlive_it(new_lab, sh):
    new_lab.up([])
    for _ in range(2):
        new_lab.start_service("cloud", [sys.executable, "-c", SERVER, str(new_lab.config_path)])
    log = new_lab.service_log("cloud")
    eventually(lambda: log.read_text().endswith("\n"))
    word, port = log.read_text().split()
    assert word == "port"
    ca = tls.certificates(new_lab).ca
    direct = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=ca))
    )
    assert direct.open(f"https://127.0.0.1:{port}", timeout=60).read() == b"hello"
    fetch = f"""import ssl, sys, urllib.request as r
context = ssl.create_default_context(cadata=sys.stdin.read())
print(r.urlopen("https://{new_lab.gateway}:{port}", context=context).read())"""
    assert new_lab.run("vm", ["python3", "-c", fetch], input=ca.read_text()).stdout == "b'hello'\n"
    new_lab.stop_service("cloud")
    assert not new_lab.service_is_running("cloud")
    assert sh(new_lab, "vm", "hostname") == "vm"


ON_CGROUP_V2 = """
import sys
from muster.lab import Lab, LabHost
lab = Lab(sys.argv[1])
try:
    lab.up([LabHost("one", gpus=1)], os=sys.argv[2])
    done = lab.run("one", ["sh", "-c", '''systemctl is-system-running --wait; stat -fc %T /sys/fs/cgroup
        systemd-run --quiet --pipe -p DevicePolicy=closed sh -c "cat /dev/nvidia0" 2>&1'''])
    print(done.stdout, end="")
finally:
    lab.down()
"""


@pytest.mark.skipif(not os.path.ismount("/sys/fs/cgroup/unified"), reason="only a hybrid machine has both layouts")
@pytest.mark.parametrize("system", ["debian-12", "debian-13"])
def test_a_lab_runs_on_cgroup_v2(new_lab, traces, system):
    script = 'mount --bind /sys/fs/cgroup/unified /sys/fs/cgroup && exec "$@"'
    argv = ["unshare", "--mount", "sh", "-c", script, "sh", sys.executable, "-c", ON_CGROUP_V2]
    done = subprocess.run([*argv, new_lab.config_path, system], capture_output=True, text=True, timeout=600)
    expected = ["running", "cgroup2fs", "cat: /dev/nvidia0: Operation not permitted"]
    assert done.stdout.splitlines() == expected, done.stderr
    eventually(lambda: traces(new_lab) == [], timeout=30)
