"""The users' jobs. Each waits for a lock that the soak holds, so it costs no CPU and ends when it is told to."""

import fcntl
import re
import shlex
from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from tests.system.soak import site

_SIZE = 7
_SHAPES = {
    "plain": "",
    "multi-node": "--nodes=2",
    "whole node": "--exclusive",
    "large": "--mem=1G --cpus-per-task=2",
    "feature": "--constraint=fast",
    "licence": "--licenses=tool:2",
    "gres": "--gres=fpga:1",
    "gpu": "--gres=gpu:1",
    "named node": "--nodelist=n3",
}
_MANNERS = {"at once": 5, "array": 1, "held": 1, "dependent": 1}
_TASKS = 3
_WILL_START = ("None", "Resources", "Priority", "Dependency", "JobHeldUser", "JobArrayTaskLimit", "Licenses")


@dataclass
class Submission:
    name: str
    queues: str
    options: str
    gate: object = None
    ids: list = field(default_factory=list)
    """Those that have not completed yet."""
    is_held: bool = False

    def release(self):
        if self.gate:
            fcntl.flock(self.gate, fcntl.LOCK_UN)
            self.gate.close()
            self.gate = None


class Stream:
    def __init__(self, hosts):
        self._hosts = hosts
        self._numbers = count(1)
        self.submissions = {}
        self.counts = Counter()

    def new_name(self):
        return f"soak-{next(self._numbers)}"

    def expect(self, name, ids, queues=site.QUEUE, options="", gate=None):
        self.submissions[name] = Submission(name, queues, options, gate, ids, "--hold" in options)
        return self.submissions[name]

    def completed(self, submission, job):
        submission.ids.remove(job)
        self.counts["completed"] += 1
        if not submission.ids:
            self.submissions.pop(submission.name).release()

    def has_started(self, job):
        """Whether its script has come to its wait, so that no launch is in flight."""
        return (self._hosts.shared / f"{job.name}.started{job.id.partition('_')[2]}").exists()

    def submit(self, config, queues, options="", waiting="", user=site.USER, in_step=True):
        """None if Slurm says that it would not run the job, as in a queue that bars it."""
        name = self.new_name()
        path = f"{self._hosts.shared_on_hosts}/{name}"
        gate = (self._hosts.shared / name).open("w")
        fcntl.flock(gate, fcntl.LOCK_EX)
        wait = f"touch {path}.started$SLURM_ARRAY_TASK_ID && flock -s {path} true"
        # One kind has a step all through the changes. The other starts one after them.
        script = f"srun sh -c {shlex.quote(wait)}" if in_step else f"{wait} && srun true"
        sbatch = (
            f"sbatch -J {name} -p {queues} -t 100 --mem=64 -D / -o {path}.out{'%a' * ('array' in waiting)} {options}"
        )
        wrap = f"--wrap {shlex.quote(script)}"
        done = self._hosts.run(site.login(config), f"{sbatch} --test-only {wrap} && {sbatch} {waiting} {wrap}", user)
        if not (found := re.search(r"Submitted batch job (\d+)", done.stdout)):
            gate.close()
            return None
        ids = [f"{found[1]}_{task}" for task in range(_TASKS)] if "array" in waiting else [found[1]]
        self.counts["submitted"] += len(ids)
        return self.expect(name, ids, queues, f"{options} {waiting}".strip(), gate)

    def fill(self, config, random, one_queue):
        """Submits a few jobs, and returns them."""
        # docs/limits.md: --test-only with a queue that has no nodes can crash slurmctld.
        queues = [site.QUEUE] if one_queue else [queue["name"] for queue in config["queues"] if queue.get("nodes")]
        users = [user["name"] for user in config["users"]]
        # Slurm takes a job that is too large for its user's limits, and lets it wait for ever.
        shapes = ["plain"] if "limits" in site.as_text(config.get("accounting")) else ["plain", "multi-node", *_SHAPES]
        new = []
        for _ in range(_SIZE - len(self.submissions)):
            shape = random.choice(shapes)
            (manner,) = random.choices(list(_MANNERS), list(_MANNERS.values()))
            chosen = ",".join(random.sample(queues, min(len(queues), random.choice((1, 1, 1, 2)))))
            options = f"{_SHAPES[shape]} --nice=500 {random.choice(('--requeue', '--no-requeue'))}"
            waiting = self._waiting(manner)
            if job := self.submit(config, chosen, options, waiting, random.choice(users), random.random() < 0.5):
                self.counts.update({shape: 1, manner: 1})
                new.append(job)
        return new

    def _waiting(self, manner):
        last = next(reversed(self.submissions.values()), None)
        after = f"--dependency=afterany:{last.ids[0].partition('_')[0]}" if last else ""
        return {"array": f"--array=0-{_TASKS - 1}%2", "held": "--hold", "dependent": after}.get(manner, "")

    def withdraw_hopeless(self, config, new, look):
        """A user cancels a job that cannot start from the outset. No change has stranded that one."""
        for submission in new:
            jobs = [look.jobs[job] for job in submission.ids]
            is_pending = jobs and all(job.state == "PENDING" for job in jobs)
            if is_pending and any(job.reason not in _WILL_START for job in jobs):
                self._hosts.run(site.controller(config), f"scancel --name={submission.name}")
                self.submissions.pop(submission.name).release()
                self.counts["withdrawn"] += len(jobs)

    def release(self, config, submissions):
        for submission in list(submissions):
            submission.release()
            if submission.is_held:
                submission.is_held = False
                self._hosts.run(site.controller(config), f"scontrol release {submission.ids[0]}")

    def close(self):
        for submission in self.submissions.values():
            submission.release()
