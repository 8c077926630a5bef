"""The walk on one lab: edit, apply, judge, and go back after a failure."""

import traceback
from contextlib import suppress
from random import Random
from statistics import median
from typing import NamedTuple

from tests.system.soak import faults, site, slurm
from tests.system.soak.apply import LONGEST, apply
from tests.system.soak.edits import Edit, Editor
from tests.system.soak.handmade import Handmade
from tests.system.soak.hosts import Hosts
from tests.system.soak.jobs import Stream
from tests.system.soak.judge import Finding, Judge
from tests.system.soak.report import Log

_IDLE_SHARE = 0.12
_FAN_OUT_SHARE = 0.8
"""Of the steps. The others go through Ansible's own tasks, as on a site with few hosts."""
_MASS_REMOVAL = ("--allow-mass-removal",)


class Step(NamedTuple):
    number: int
    before: dict
    edit: Edit
    fault: faults.Fault | None
    idle: bool


class Soak:
    def __init__(self, folder, system, seed, fault_share=0.25):
        self.system, self.seed, self._fault_share = system, seed, fault_share
        self.path = folder / f"{system}-seed{seed}" / "config.yml"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        for name, text in site.FILES.items():
            self.path.with_name(name).write_text(text)
        self.hosts, self.log = Hosts(self.path), Log(folder, system, seed)
        self.stream = self.step = None
        self._editor = Editor(system, self._random("edits"))
        self._faults, self._seconds = [], [5]

    def _random(self, purpose):
        return Random(f"{self.seed}/{self.system}/{purpose}")

    def build(self, config=site.FIRST):
        """A new lab that runs this file."""
        self.close()
        self.hosts.boot(self.system)
        self.stream, self.handmade = Stream(self.hosts), Handmade(self.hosts)
        self.judge = Judge(self.hosts, self.stream, self.handmade, self._apply_again)
        for file in [site.FIRST] if config == site.FIRST else [site.FIRST, config]:
            self.path.write_text(site.as_text(file))
            done = apply(self.path, _MASS_REMOVAL)
            assert done.status == 0, f"the lab cannot be built:\n{done.output}"
        self._lacks_daemon = False
        self.accepted = self._complete = self.judge.config = config

    def close(self):
        if self.stream:
            self.stream.close()
        self.hosts.lab.down()

    def walk(self, changes, keep_going=False, is_over=lambda: False):
        """Needs a built lab. Ends with every job completed, or with a finding."""
        is_last = False
        while not is_last:
            is_last = self.log.changes >= changes or is_over()
            if not self._recording(self.judge.finish_all if is_last else lambda: self.take(self._draw())):
                if not keep_going or self.log.changes >= changes or is_over():
                    return
                self.build()

    def replay(self, step):
        self.build(step.before)
        if self._recording(lambda: self.take(step)):
            self._recording(self.judge.finish_all)

    def _recording(self, action):
        """Whether it went without a finding."""
        finding = None
        try:
            action()
        except Finding as found:
            finding = found
        except slurm.NoAnswer as error:
            finding = Finding("cluster broken", f"Slurm does not answer {error}")
        except Exception:
            finding = Finding("soak broke", traceback.format_exc())
        if finding:
            self.log.finding(finding, self.step, self.hosts.log_tails())
        self.log.flush(self.stream.counts, self.handmade.counts)
        return not finding

    def _draw(self):
        number = self.step.number + 1 if self.step else 1
        random, edit, fault = self._random(f"step {number}"), self._editor.draw(self.accepted), None
        if random.random() < self._fault_share:
            self._faults = self._faults or random.sample(faults.KINDS, len(faults.KINDS))
            fault = faults.draw(self._faults.pop(), random, self.accepted, edit.config)
        return Step(number, self.accepted, edit, fault, random.random() < _IDLE_SHARE)

    def take(self, step):
        random = self._random(f"jobs {step.number}")
        try:
            self._prepare(step, random)
        except Exception:
            # What shows between two changes is held against the earlier one.
            self.step = self.step or step
            raise
        self.step = step
        self.log.begin(step)
        flags = _MASS_REMOVAL if random.random() < 0.7 else ()
        done = self._change(step.edit, flags, step.fault)
        if step.fault and (done.status or step.fault.kind == "cut ssh"):
            done = self._change(Edit("again", step.edit.config, "apply again"), flags)
        failing = site.failing_nodes(step.edit.config)
        # docs/proof.md says that a script stays if it fails only where no test job ran.
        if not done.status and failing and failing.isdisjoint(done.tested_nodes):
            self._go_back(step, "untested")
        elif done.status or site.pauses(step.edit.config):
            self._go_back(step)
        if self.judge.suspects_stranding():
            self.judge.finish_all()

    def _prepare(self, step, random):
        """Between two changes some jobs end, others arrive, and the admin works by hand."""
        config, stream = step.before, self.stream
        # Jobs of one queue do not preempt each other.
        one_queue = site.preempts(config) or site.preempts(step.edit.config)
        if step.idle or (one_queue and any(own.queues != site.QUEUE for own in stream.submissions.values())):
            self.judge.finish_all()
        self.handmade.lift_some(config, random)
        stream.release(config, [own for own in stream.submissions.values() if random.random() < 0.15])
        self.judge.settle()
        new = [] if step.idle else stream.fill(config, random, one_queue)
        stream.withdraw_hopeless(config, new, self.judge.settle(new))
        if step.fault:
            # A job that is only now free to start must not be launched into the fault.
            self.judge.wait(lambda _: False, 3)
            self.judge.settle()
            self.judge.settle()
        self.handmade.add_some(config, random, self.judge.last)
        if any(file.get("slurm", {}).get("ReturnToService") == "2" for file in (config, step.edit.config)):
            # That value asks Slurm to bring back a node that is down.
            self.handmade.resume(config, [name for name, made in self.handmade.drains.items() if made.state == "DOWN"])

    def _change(self, edit, flags, fault=None):
        """One apply, and its judgement."""
        before = self.judge.wait(lambda _: True, 1) or self.judge.last
        done = self._apply(edit, flags, fault)
        # A killed daemon stays dead through an apply that refuses its file.
        self._lacks_daemon = bool(done.status) and (self._lacks_daemon or bool(fault and fault.kills_daemon))
        if self._lacks_daemon or done.outcome == "killed":
            # If the controller is away, a lost job is still lost after the next apply.
            with suppress(slurm.NoAnswer):
                self.judge.look()
        else:
            self.judge.wait(lambda _: True)
            self.judge.run_new_job()
            if not (fault or site.pauses(edit.config)):
                self.judge.check_nodes(before)
            self.judge.settle()
        return done

    def _apply(self, edit, flags, fault=None):
        self.path.write_text(site.as_text(edit.config))
        kills = fault and fault.kind == "kill apply"
        fan_out = self._random(f"way {self.step and self.step.number}").random() < _FAN_OUT_SHARE
        with faults.in_force(fault, self.hosts, self.accepted):
            done = apply(self.path, flags, 0.5 + fault.moment * median(self._seconds[-20:]) if kills else None, fan_out)
        self.log.applied(edit, fault, done, self.judge.last)
        if edit.kind == "edit" and not fault:
            self._seconds.append(done.seconds)
        if done.status == 0:
            self.accepted = self.judge.config = edit.config
            if done.outcome == "applied" and not site.pauses(edit.config):
                self._complete = edit.config
        self.judge.may_leave = {*site.NODES, "ctl"} - site.declared_nodes(edit.config)
        if done.seconds >= LONGEST or "Traceback (most recent call last)" in done.output:
            raise Finding("apply broke", f"it hung or crashed:\n{done.output[-1500:]}")
        return done

    def _apply_again(self):
        self._apply(Edit("again", self.accepted, "apply again, now that jobs have ended"), _MASS_REMOVAL)

    def _go_back(self, step, kind="back"):
        """To the last accepted file. That may hold a harmful change that was waiting, so older ones follow."""
        for tries, config in enumerate((step.before, self._complete, site.FIRST)):
            if tries and not site.pauses(self.accepted):
                self.judge.finish_all()
            if (done := self._change(Edit(kind, config, "go back"), _MASS_REMOVAL)).status == 0:
                break
        else:
            raise Finding("no way back", f"not even the first file applies:\n{done.output[-1500:]}")
        if site.pauses(step.edit.config):
            # Slurm remembers a node's State= after the line has gone.
            out = (name for name, node in self.judge.last.nodes.items() if node.is_out and not node.is_held_by_muster)
            self.handmade.resume(config, [name for name in out if name not in self.handmade.drains])
