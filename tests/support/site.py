"""A site on a lab, driven as an admin and its users would."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import testinfra
import yaml

from muster.errors import MusterError
from muster.lab import Lab

BIN = Path(sys.executable).parent
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "NODE_FAIL", "TIMEOUT", "OUT_OF_MEMORY", "PREEMPTED"}
PATIENCE = 600
"""Seconds. Only a test that fails waits this long, so it allows for a machine that runs several labs at once."""
SHORTEST_BOOT = 2
"""Seconds. Slurm sees a boot only if it is later, in whole seconds, than the node's last answer."""
UNTIL_RELEASED = 'until [ -e "/var/tmp/go-$SLURM_JOB_ID" ]; do sleep 0.3; done'
"""For a job's script. `LabSite.release` ends the wait."""


def eventually(condition, what="the condition", timeout=PATIENCE):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, f"{what} never held"
        time.sleep(0.3)
    return found


def own_environment():
    """Without the Ansible settings that molecule makes for its own playbooks."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "MOLECULE_"))}
    return inherited | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def run(*argv, expect=0, env=None, **options):
    """`expect` is the exit status, or None for any. `output` holds both streams."""
    environment = own_environment() | (env or {})
    done = subprocess.run(
        list(map(str, argv)), stdin=subprocess.DEVNULL, capture_output=True, text=True, env=environment, **options
    )
    done.output = done.stdout + done.stderr
    assert expect in (None, done.returncode), f"{argv} ended with {done.returncode}:\n{done.output}"
    return done


class LabSite:
    def __init__(self, path):
        self.path = path
        self.lab = Lab(path)
        self._hosts = {}

    def config(self):
        """Every value is text, as Muster reads it."""
        return yaml.load(self.path.read_text(), yaml.BaseLoader)

    def write(self, config):
        self.path.write_text(yaml.safe_dump(config, sort_keys=False))

    @contextmanager
    def editing(self):
        config = self.config()
        yield config
        self.write(config)

    def add_queue(self, name, nodes):
        with self.editing() as config:
            config["queues"].append({"name": name, "nodes": nodes})

    def muster(self, command, *arguments, **options):
        return run("muster", command, self.path, "--lab", *arguments, **options)

    def apply(self, *arguments, **options):
        return self.muster("apply", *arguments, **options)

    @contextmanager
    def started(self, command, *arguments):
        """A run in a process group of its own, which is killed if it outlives the block."""
        argv = ["muster", command, str(self.path), "--lab", *arguments]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(argv, text=True, env=own_environment(), start_new_session=True, **streams) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)

    def plan(self, *arguments, **options):
        return json.loads(self.muster("plan", "--json", *arguments, **options).stdout)

    def status(self, *arguments):
        """Of the only cluster, or of the one that the arguments name."""
        (cluster,) = json.loads(self.muster("status", "--json", *arguments).stdout)["clusters"]
        return cluster

    def playbook(self, name, *arguments, **options):
        return run(
            "ansible-playbook",
            f"muster.hpc.{name}",
            "-e",
            f"config={self.path}",
            "-e",
            "lab=true",
            *arguments,
            **options,
        )

    def lab_up(self, *arguments):
        return run("muster", "lab", "up", self.path, *arguments)

    def host(self, name, user="root"):
        """A testinfra host. Each command of a user other than root is a login of its own."""
        if (name, user) not in self._hosts:
            self._hosts[name, user] = testinfra.get_host(
                f"ssh://{user}@{name}", ssh_config=str(self.lab.ssh_config()), timeout=60, controlpersist=0
            )
        return self._hosts[name, user]

    @property
    def controller(self):
        names = self.config()["controller"]
        return self.host(names if isinstance(names, str) else names[0])

    def upload(self, host, path, text):
        self.lab.run(host, ["sh", "-c", 'cat >"$0"', path], input=text, check=True)

    def submit(self, script, *options, user="ada"):
        """A batch job's id. Its output is in /tmp/job-ID.out on its first node."""
        argv = ["sbatch", "--parsable", "--chdir=/tmp", "--output=/tmp/job-%j.out", *options, "--wrap", script]
        return self.controller.check_output(shlex.join(["runuser", "-u", user, "--", *argv])).partition(";")[0]

    def submit_blocked(self, *options, user="ada"):
        """A job that runs until `release`, so that no test depends on how long anything takes."""
        return self.submit(UNTIL_RELEASED, *options, user=user)

    def start_blocked(self, *options, user="ada"):
        """Such a job, once it is running."""
        job = self.submit_blocked(*options, user=user)
        self.await_state(job, "RUNNING")
        return job

    def release(self, *jobs):
        for name in self.lab.hosts():
            # An idle cloud VM may be deleted at any moment.
            with suppress(MusterError):
                if self.lab.is_running(name):
                    self.lab.run(name, ["touch", *(f"/var/tmp/go-{job}" for job in jobs)])

    def finish(self, *jobs):
        self.release(*jobs)
        for job in jobs:
            self.await_state(job, "COMPLETED")

    def job(self, job, field="%T"):
        return self.controller.run("squeue -h -t all -j %s -o %s", job, field).stdout.strip()

    def await_state(self, job, state, timeout=PATIENCE):
        """Fails at once if the job ends in another way."""
        found = eventually(lambda: (now := self.job(job)) in {state, *ENDED} and now, f"job {job} {state}", timeout)
        assert found == state, self.controller.run("scontrol show job %s", job).stdout

    def await_no_jobs(self, *filters):
        """Of those that squeue's options select. A job lives on for a moment after its srun, or after scancel."""
        listing = shlex.join(["squeue", "-h", *filters])
        eventually(lambda: not self.controller.check_output(listing), f"an empty `{listing}`")

    def queues(self):
        """Each live queue's state."""
        return dict(line.split() for line in self.controller.check_output("sinfo -a -h -o '%R %a'").splitlines())

    def node_state(self, node):
        return self.controller.check_output("sinfo -a -h -N -n %s -o %s", node, "%T %E").partition("\n")[0]

    def await_node(self, node, state):
        eventually(lambda: self.node_state(node) == state, f"{node} being {state!r}")

    def slurm_files(self, host):
        return self.host(host).check_output("cd /etc/slurm && cat slurm.conf gres.conf cgroup.conf topology.conf")


def actions(plan):
    return {(step["action"], step["target"]) for step in plan["steps"]}
