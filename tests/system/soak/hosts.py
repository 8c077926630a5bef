"""The lab's hosts, reached as from their consoles: that works while one is cut off, and costs no login."""

import subprocess

from muster.lab import Lab, LabHost
from muster.lab.disk import SHARED
from tests.system.soak import site

NAMES = ("ctl", *site.NODES)
_ENVIRONMENT = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
_LOGS = """tail -n 80 /var/log/slurm/*.log /var/log/slurm/moved /var/tmp/moved 2>/dev/null
journalctl -q -n 40 -u slurmctld -u slurmd -u slurmdbd -u munge"""


class Hosts:
    def __init__(self, config_path):
        self.lab = Lab(config_path)
        self.shared = self.lab.shared_dir / "soak"
        self.shared_on_hosts = f"/{SHARED}/soak"

    def boot(self, system):
        self.lab.down()
        self.lab.up([LabHost(name, gpus=2 if name == "n2" else 0) for name in NAMES], system)
        self.shared.mkdir()
        self.shared.chmod(0o1777)

    def start(self, host, script, user="root"):
        init = (self.lab.state_dir / "hosts" / host / "init.pid").read_text().strip()
        enter = ["nsenter", f"--target={init}", "--mount", "--uts", "--ipc", "--net", "--pid", "--root", "--wd"]
        become = [] if user == "root" else ["runuser", "-u", user, "--"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        argv = [*enter, "timeout", "--kill-after=5", "600", *become, "sh", "-c", script]
        return subprocess.Popen(argv, env=_ENVIRONMENT, text=True, errors="replace", **streams)

    def run(self, host, script, user="root"):
        """`stdout` holds both streams."""
        process = self.start(host, script, user)
        said, _ = process.communicate()
        return subprocess.CompletedProcess(script, process.returncode, said)

    def must(self, host, script):
        done = self.run(host, script)
        assert done.returncode == 0, f"`{script}` failed on {host}: {done.stdout}"
        return done.stdout

    def log_tails(self):
        return {name: self.run(name, _LOGS).stdout for name in NAMES if self.lab.is_running(name)}
