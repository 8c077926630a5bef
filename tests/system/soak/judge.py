"""The judge. It knows what Slurm's commands say, and nothing of what Muster planned or believes."""

import re
import time

from tests.system.soak import site, slurm

PATIENCE = 150
"""Seconds. Only a broken cluster is waited for this long."""
_SCHEDULER_RUNS = 8
"""Seconds within which the scheduler starts what it can."""
_ALIVE = ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "COMPLETING")
_FOR_EVER = re.compile(r"Partition|BadConstraints|Invalid|NotAllowed|NeverSatisfied|JobHeldAdmin|held|Max.*PerJob")


class Finding(Exception):
    def __init__(self, kind, text):
        super().__init__(f"{kind}: {text}")
        self.kind = kind


class Judge:
    def __init__(self, hosts, stream, handmade, apply_again):
        self._hosts, self._stream, self._handmade = hosts, stream, handmade
        self._apply_again = apply_again
        self.patience = PATIENCE
        self.config = site.FIRST
        """The file that should be in force. It says where to ask and to submit."""
        self.may_leave = set()
        """The nodes that the admin has taken out of the file. Their drains may go with them."""
        self.last = slurm.Look({}, {}, {})
        self._new = ()
        self._has_applied = False

    def look(self):
        """Raises a Finding unless every job is still there or COMPLETED, and all that was made by hand stands."""
        look = slurm.look(self._hosts, site.controller(self.config), [*self._stream.submissions, *self._new])
        self._check_jobs(look)
        self._check_handmade(look)
        self.last = look
        return look

    def _check_jobs(self, look):
        for submission in list(self._stream.submissions.values()):
            for number in list(submission.ids):
                job, was = look.jobs.get(number), self.last.jobs.get(number)
                what = f"job {number} (-p {submission.queues} {submission.options})"
                kind = "cluster broken" if submission.name in self._new else "job lost"
                if job is None or job.name != submission.name:
                    raise Finding(kind, f"{what} is gone; it was {was}")
                if job.restarts != "0" or (was and was.state == "RUNNING" and job.state == "PENDING"):
                    raise Finding(kind, f"{what} was requeued: {job}")
                if job.state == "COMPLETED" and submission.gate is None:
                    self._stream.completed(submission, number)
                elif job.state not in _ALIVE:
                    raise Finding(kind, f"{what} ended as {job}; {self._output(submission.name)}")

    def _output(self, name):
        return " ".join(path.read_text(errors="replace")[-600:] for path in self._hosts.shared.glob(f"{name}.out*"))

    def _check_handmade(self, look):
        for name, made in list(self._handmade.drains.items()):
            node = look.nodes.get(name)
            if node is None and name in self.may_leave:
                del self._handmade.drains[name]
            elif node is None or not node.is_out or node.reason != made.reason:
                raise Finding("drain lost", f"{name} was set to {made} by hand, and is {node}")
        for name, made in self._handmade.reservations.items():
            if look.reservations.get(name) != made:
                raise Finding("reservation lost", f"{name} was {made}, and is {look.reservations.get(name)}")

    def wait(self, is_done, seconds=None):
        """The first look that satisfies `is_done`, or None. Every look is judged."""
        deadline, pause = time.monotonic() + (seconds or self.patience), 0.3
        while True:
            try:
                if is_done(look := self.look()):
                    return look
            except slurm.NoAnswer as error:
                if time.monotonic() > deadline:
                    if seconds:
                        return None
                    raise Finding("cluster broken", f"Slurm does not answer {error}") from None
            else:
                if time.monotonic() > deadline:
                    return None
            time.sleep(pause)
            pause = min(pause * 1.4, 3)

    def settle(self, new=()):
        """Waits until no job is starting or ending, since Slurm does not repeat a launch that a restart cuts short."""

        def moving(look):
            return [
                job
                for submission in self._stream.submissions.values()
                for job in map(look.jobs.get, submission.ids)
                if job.state in ("CONFIGURING", "COMPLETING")
                or (job.state == "RUNNING" and not (submission.gate and self._stream.has_started(job)))
            ]

        def is_considered(look):
            jobs = (look.jobs[job] for submission in new for job in submission.ids)
            return not any(job.state == "PENDING" and job.reason == "None" for job in jobs)

        if new:
            self.wait(is_considered, _SCHEDULER_RUNS)
        if not (look := self.wait(lambda look: not moving(look))):
            raise Finding("job stuck", f"these neither start nor end: {moving(self.last)}")
        return look

    def suspects_stranding(self):
        return any(job.state == "PENDING" and _FOR_EVER.search(job.reason) for job in self.last.jobs.values())

    def finish_all(self):
        """Lets every job go. One that does not complete then was stranded."""
        self._has_applied = False
        if not self._make_room_until(lambda _: not self._stream.submissions):
            left = [(self.last.jobs[own.ids[0]], own.queues, own.options) for own in self._stream.submissions.values()]
            raise Finding("job stranded", f"{left} on {self.last.nodes}")
        if self._has_applied:
            self.run_new_job()

    def _make_room_until(self, is_done):
        self._handmade.lift_all(self.config)
        self._stream.release(self.config, self._stream.submissions.values())

        def awaits_muster(look):
            is_idle = not any(job.state in _ALIVE and job.state != "PENDING" for job in look.jobs.values())
            return is_idle and any(node.is_held_by_muster for node in look.nodes.values())

        # A node that is drained for a change that waited for its jobs comes back with the next apply.
        for _ in range(2):
            look = self.wait(lambda look: is_done(look) or awaits_muster(look))
            if not look or is_done(look) or self.wait(is_done, _SCHEDULER_RUNS):
                return bool(look)
            self._apply_again()
            self._has_applied = True
        return bool(self.wait(is_done))

    def run_new_job(self):
        """As an ordinary user on a login host: one job through sbatch, with a step, and one through srun."""
        login, name = site.login(self.config), self._stream.new_name()
        self._new = (name, f"{name}-srun")
        self._submit(login, name)
        said = self._srun(login)
        if "violates accounting/QOS policy" in said:
            self._make_room_until(lambda _: not self._stream.submissions)
            said = self._srun(login)
        if said:
            raise Finding("cluster broken", said)

    def _srun(self, login):
        """Waits for both new jobs to end. Returns what is wrong with srun's, if anything."""
        options = f"-p {site.QUEUE} -J {self._new[1]} -D / {'-t 5' * site.demands_time_limit(self.config)}"
        srun = self._hosts.start(login, f"srun {options} echo it ran", site.USER)

        def unfinished(look):
            return [job for job in look.jobs.values() if job.name in self._new and job.state in _ALIVE]

        def have_run(look):
            return srun.poll() is not None and not unfinished(look)

        def is_decided(look):
            return have_run(look) or any(job.state == "PENDING" and job.reason != "None" for job in unfinished(look))

        try:
            self.wait(is_decided, self.patience / 5)
            if not (self.wait(have_run, self.patience / 50) or self._make_room_until(have_run)):
                raise Finding("cluster broken", f"a new job does not run: {unfinished(self.last)} on {self.last.nodes}")
        finally:
            if srun.poll() is None:
                srun.kill()
                srun.wait()
        said = srun.communicate()[0]
        return f"srun ends with {srun.returncode}: {said[-600:]}" if srun.returncode or "it ran" not in said else ""

    def _submit(self, login, name):
        output = f"{self._hosts.shared_on_hosts}/{name}.out"
        sbatch = f"sbatch -p {site.QUEUE} -J {name} -t 5 --mem=64 -D / -o {output} --wrap 'srun true'"
        for is_last_try in (False, True):
            said = self._hosts.run(login, f"timeout 60 {sbatch}", site.USER).stdout
            if found := re.search(r"Submitted batch job (\d+)", said):
                self._stream.expect(name, [found[1]])
                self._stream.counts["submitted"] += 1
                return
            if is_last_try:
                raise Finding("cluster broken", f"sbatch says: {said[-600:]}")
            # The user may be at a limit on the number of jobs, so it is tried again on an empty cluster.
            self._make_room_until(lambda _: not self._stream.submissions)

    def check_nodes(self, before):
        """No node that was in service is left out of it by Slurm, as after a prolog that failed."""

        def lost(look):
            return {
                name: node
                for name, node in look.nodes.items()
                if name in before.nodes and not before.nodes[name].is_out and name not in self.may_leave
                if node.is_out and not node.is_held_by_muster
            }

        if lost(self.last) and not self.wait(lambda look: not lost(look), self.patience / 5):
            raise Finding("node lost", str(lost(self.last)))
