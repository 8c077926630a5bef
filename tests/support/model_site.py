"""Hosts in memory that answer as Muster's modules do, so that whole runs take milliseconds."""

import hashlib
import json
import os
import re
import time
from base64 import b64decode
from collections import defaultdict
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from itertools import count

import yaml

from muster.errors import MusterError
from muster.run import admins_roles, checking, exchanges, local_stage, review, rounds
from muster.run.begin import begin, join
from muster.run.calls import Console
from muster.run.exchanges import HostFailure
from muster.run.request import read_request
from muster.run.session import Session
from plugins.module_utils.controller_state import Outdated, seal
from tests.support import model_proof
from tests.support.model_ansible import ModelAnsible
from tests.support.model_slurm import ModelSlurm, Refused

CONF = "/etc/slurm/slurm.conf"
DEAD_PID = 2**22 + 1
_INSTALLED = {}


class Killed(Exception):
    pass


def steps(outcome, *actions):
    return [(step["action"], step["target"]) for step in outcome["steps"] if not actions or step["action"] in actions]


def said(outcome, key):
    return "\n".join(item["message"] for item in outcome[key])


def pending(outcome):
    return {item["target"]: item["jobs"] for item in outcome["pending"]}


class ModelHost:
    def __init__(self, version="22.05"):
        self.system = {"id": "debian", "version": "12", "title": "Debian 12"}
        self.hardware = {"sockets": 2, "cores_per_socket": 8, "threads_per_core": 1, "memory": 64000}
        self.version, self.hostname, self.reachable = version, None, True
        self.paths, self.blocks, self.texts, self.packages, self.users, self.groups = {}, {}, {}, {}, {}, {}
        self.units, self.checks, self.roles, self.pending_restarts, self.controllers = {}, {}, {}, {}, []
        self.history = {}
        self.restarts, self.snapshots, self.repository = 0, {}, ["slurm-wlm-basic-plugins", "slurm-libs"]

    def offered(self):
        return {} if self.packages else dict.fromkeys(self.repository, self.version)

    def observe(self, name):
        return {
            "system": self.system | {"hostname": self.hostname or name, "time": time.time()},
            "hardware": {"gpus": [], "cgroup": "v2"} | self.hardware,
            "slurm": {"installed": self.version if self.packages else None, "offered": self.offered()},
            "snapshots": {name: stage for name, (stage, _) in self.snapshots.items()},
            "manifest": {"roles": self.roles, "owed": self.pending_restarts, "controllers": self.controllers},
            **{
                key: getattr(self, key) for key in ("paths", "blocks", "packages", "users", "groups", "units", "checks")
            },
        }

    def write(self, path, data, **access):
        self.texts[path] = data.decode(errors="replace")
        self.paths[path] = self.paths.get(path, {}) | {"digest": hashlib.sha256(data).hexdigest(), **access}

    def record(self, texts):
        ids = {name.rpartition("-")[2] for name in texts}
        self.history = {name: text for name, text in self.history.items() if name.rpartition("-")[2] not in ids} | texts

    def converge(self, request):
        self.record(request.get("history", {}))
        if "snapshots" in request:
            model_proof.take_snapshots(self, **request["snapshots"])
        if "roll_back" in request:
            model_proof.roll_back(self, **request["roll_back"])
        if state := request.get("state"):
            self._place(state)
            old, new = self.roles.get(request["role"], {}), state["record"]
            kept = {kind: old.get(kind, {}) | new.get(kind, {}) for kind in (*old, *new)}
            self.roles[request["role"]] = new if request.get("prune") else kept
            self.pending_restarts |= dict.fromkeys(request.get("pending_restarts", ()), "restart")
            self.controllers = request.get("controllers", self.controllers)
        for daemon in ("slurmctld", "slurmd"):
            if request.get(daemon) == "stop":
                self.units[daemon]["active"] = False
            if request.get(daemon) == "restart":
                self.units[daemon]["active"] = True
                self.pending_restarts.pop(daemon, None)
                self.restarts += 1
        return ["converged"]

    def _place(self, state):
        self.groups |= {group["name"]: {"gid": group["gid"], "members": []} for group in state["groups"]}
        self.users |= {user["name"]: user | {"locked": False} for user in state["users"]}
        self.packages |= {package["name"]: {"version": "1", "held": package["hold"]} for package in state["packages"]}
        self.paths |= {item["path"]: item for item in state["directories"]}
        self.paths |= dict.fromkeys(state["absent"])
        self.checks |= {command["name"]: True for command in state["commands"]}
        for file in (*state["sources"], *state["files"]):
            data, path = b64decode(file["content"]), file["path"]
            if file["block"]:
                self.blocks[path] = {"digest": hashlib.sha256(data).hexdigest()}
                continue
            if self.texts.get(path) != data.decode(errors="replace"):
                running = (unit for unit in file["restarts"] if unit.startswith("slurm") and self.is_active(unit))
                self.pending_restarts |= dict.fromkeys(running, "restart")
            self.write(path, data, **{key: file[key] for key in ("mode", "owner", "group")})
        for unit in state["units"]:
            self.units[unit["name"]] = {"enabled": True, "active": unit["running"] or self.is_active(unit["name"])}

    def is_active(self, unit):
        return self.units.get(unit, {}).get("active", False)


class ModelSite:
    def __init__(self, folder, version="22.05"):
        self.path, self.session = folder / "config.yml", Session(folder / "ansible" / "muster")
        self.session.folder.parent.mkdir(exist_ok=True)
        self.hosts = defaultdict(lambda: ModelHost(version))
        self.slurm, self.controller = ModelSlurm(version), self.hosts["ctl"]
        self.state, self.secrets, self.lock, self.calls = "", {}, None, []
        self.reserved, self.tested, self.ansible = set(), [], ModelAnsible()
        self.meanwhile = lambda: None
        """Called wherever the world can move on during a run. It may raise Killed."""

    def install(self):
        """The first apply, on a site that is only declared. Later tests with that file get a copy of what it left."""
        key = type(self), self.controller.version, self.path.read_text()
        if key not in _INSTALLED:
            assert self.apply()["exit_code"] == 0
            own = ("path", "session")
            _INSTALLED[key] = deepcopy({name: value for name, value in vars(self).items() if name not in own})
        vars(self).update(deepcopy(_INSTALLED[key]))

    def kill_at(self, moment, watch=lambda: None):
        """Kills the next run at that moment of it. `watch` is called at every moment of that run and later ones."""
        moments = count()

        def meanwhile():
            watch()
            if next(moments) == moment:
                raise Killed

        self.meanwhile = meanwhile

    def write(self, config):
        self.path.write_text(yaml.safe_dump({"name": "alpha", "controller": "ctl"} | config))

    def declare(self, more=None, **queues):
        self.write({"queues": [{"name": name, "nodes": nodes} for name, nodes in queues.items()]} | (more or {}))

    def plan(self, **variables):
        return self.apply(plan_only=True, **variables)

    def apply(self, limit=None, tags=("all",), **variables):
        """What playbooks/rounds/ does."""
        session, console = self.session, Console(lambda text: None, str, self.ansible)
        request = read_request({"config": self.path} | {f"muster_{key}": value for key, value in variables.items()})
        run = begin(session, replace(request, tags=frozenset(tags)), console, os.getpid())
        hosts = [host for cluster_run in run.clusters.values() for host in cluster_run.hosts]
        join(session, run, limit, console)
        outside = run.outside
        self.calls, self.slurm.loads, self.tested, self.asked_about = [], [], [], []
        try:
            if any(checking.has_checks(run, cluster_run) for cluster_run in run.clusters.values()):
                for host in limit or hosts:
                    self._exchange(exchanges.observe, host)
                for stage in checking.plan_checks(session):
                    self._run_role(stage)
            while True:
                for host in [*(limit or hosts), *outside]:
                    self._exchange(exchanges.observe, host)
                planned = rounds.plan_round(session, console)
                for stage in planned["stages"]:
                    if stage["kind"] == "local":
                        with suppress(MusterError):
                            local_stage.run_locally(session, stage["number"], console)
                        continue
                    if "admins_role" in stage:
                        self._run_role(stage)
                        continue
                    exchange = exchanges.converge if stage["kind"] == "hosts" else exchanges.control
                    for host in stage.get("hosts", [stage["controller"]]):
                        self.meanwhile()
                        self._exchange(exchange, host, stage["number"])
                if outcome := planned["outcome"] or review.review(session, console)["outcome"]:
                    return outcome
        except Killed:
            self.lock = self.lock and self.lock | {"pid": DEAD_PID}
            return None

    def _run_role(self, stage):
        for host in stage["hosts"]:
            self.meanwhile()
            if admins_roles.begin(self.session, stage["number"], host) and self.hosts[host].reachable:
                try:
                    changes = self.ansible.run_role(stage["admins_role"]["folder"], host, stage["checking"])
                except Refused as refusal:
                    admins_roles.fail(self.session, host, "a task", str(refusal))
                    continue
                admins_roles.changes_file(self.session.folder, host).write_text("\n".join(changes))
                if admins_roles.end(self.session, host):
                    self._exchange(exchanges.converge, host, stage["number"])

    def _exchange(self, exchange, host, *stage):
        def ask(module, request):
            if not self.hosts[host].reachable:
                raise HostFailure("cannot be reached: no route", unreachable=True)
            self.calls.append((module, host))
            return json.dumps(getattr(self, module)(host, json.loads(request)))

        with suppress(HostFailure):
            exchange(self.session, *stage, host, ask)

    @property
    def files(self):
        return {path: text for path, text in self.controller.texts.items() if path.startswith("/etc/slurm/")}

    def observe(self, host, request):
        reply = self.hosts[host].observe(host)
        if "history" in request:
            kept, asked = self.hosts[host].history, request["history"]
            texts = {name: text for name, text in kept.items() if asked["runs"] or name in asked["names"]}
            reply["history"] = {"names": sorted(kept), "texts": texts}
        if asked := request["controller"]:
            up = self.slurm.up
            reply["controller"] = {
                "state": self.state,
                "lock": self.lock and {"idle": 0} | self.lock,
                "secrets": {name: seal(data, name, asked["seal"]).hex() for name, data in self.secrets.items()},
                "files": self.files,
                "answers": self.answers(asked["queries"]),
                "program": "/usr/sbin/slurmctld" if up else "",
                "live": self.slurm.live(self.files[CONF], self._is_silent, self.drains) if up else None,
                "down_reason": "" if up else "slurmctld is not running",
            }
        return reply

    @property
    def drains(self):
        with suppress(ValueError):
            return json.loads(self.state).get("memory", {}).get("drains")
        return None

    def _is_silent(self, node):
        return not self.hosts[node].is_active("slurmd") or model_proof.SILENCES_NODES in self.slurm.text

    def answers(self, queries):
        return {}

    def converge(self, host, request):
        try:
            findings = model_proof.run_test_jobs(self, **request["test_jobs"]) if "test_jobs" in request else []
        except Refused as refusal:
            raise HostFailure(str(refusal)) from None
        return [*self.hosts[host].converge(request), *findings]

    def control(self, host, request):
        if self.lock and self.lock["id"] not in (request["holder"]["id"], request["replaces"]):
            raise HostFailure("another apply holds this cluster")
        self.lock = request["holder"]
        operations = _Operations(self, request["lost"], request["findings"])
        try:
            for operation in request["operations"]:
                name = operation.pop("op")
                getattr(operations, name)(**operation)
                # The last look and what it guards are milliseconds apart, and so are a start and the note of it.
                if name not in ("expect_no_jobs", "expect_reasons", "restart", "reconfigure"):
                    self.meanwhile()
        except Outdated as reason:
            return {"outdated": str(reason), "notes": []}
        except Refused as refusal:
            raise HostFailure(str(refusal)) from None
        return {"notes": [], "findings": operations.findings}


class _Operations(model_proof.ProofOperations):
    def __init__(self, site, lost, earlier=()):
        self.earlier, self.findings = earlier, []
        self.site, self.slurm, self.lost = site, site.slurm, lost

    def unlock(self):
        self.release_nodes()
        self.site.lock = None

    def expect_state(self, digest):
        assert hashlib.sha256(self.site.state.encode()).hexdigest() == digest

    def save(self, changes, snapshot=False):
        live = {"partitions": self.slurm.partitions} if snapshot else {}
        self.site.state = json.dumps(json.loads(self.site.state or "{}") | changes | live)

    def remember(self, key, value):
        subject_state = json.loads(self.site.state or "{}").get("memory", {}) | {key: value}
        self.save({"memory": {name: kept for name, kept in subject_state.items() if kept is not None}})

    def record_run(self, texts, completes=""):
        self.site.controller.record(texts)

    def make_secret(self, name, size, replace=False, **_):
        if replace or name not in self.site.secrets:
            self.site.secrets[name] = os.urandom(size)

    def run(self, argv, harmless, outdated, **_):
        if argv[0] == "/bin/mv":
            source, target = map(os.path.basename, argv[1:])
            self.site.secrets[target] = self.site.secrets.pop(source)
            return
        try:
            self.slurm.command(*argv)
        except Refused as refusal:
            if outdated and re.search(outdated, str(refusal)):
                raise Outdated(refusal) from None
            if not (harmless and re.search(harmless, str(refusal))):
                raise

    def expect_no_jobs(self, queues, nodes, at_all):
        if any(
            at_all or set(job.current) & set(queues) or {job.node, *job.named} & set(nodes) for job in self.slurm.active
        ):
            raise Outdated("a job arrived")

    def expect_none_running(self):
        self.expect_no_jobs((), list(self.slurm.config.nodes), False)

    def expect_reasons(self, reasons):
        if any(self.slurm.drained.get(node, "") != reason for node, reason in reasons.items()):
            raise Outdated("somebody has drained or resumed a node")

    def check_files(self, texts):
        assert "ClusterName" in texts["slurm.conf"]

    def stop(self):
        self.slurm.up = False

    def restart(self):
        self.slurm.load(self.site.files, "restart")
        self.site.controller.units["slurmctld"]["active"] = True
        self.site.controller.pending_restarts.pop("slurmctld", None)

    def reconfigure(self):
        self.slurm.load(self.site.files, "reconfigure")

    def verify(self, partitions, nodes, recovering, resume, **_):
        live = self.slurm.partitions
        self.slurm.unregistered -= {*nodes, *recovering}
        assert self.slurm.up and live.keys() == partitions.keys()
        assert all(wanted.items() <= live[name].items() for name, wanted in partitions.items())
        assert all(self.site.hosts[node].is_active("slurmd") for node in nodes if node not in self.lost)
        if nodes and model_proof.SILENCES_NODES in self.slurm.text:
            raise Refused(f"{nodes[0]} has not registered with the controller")
        self.remember("drains", self.slurm.resume([node for node in resume if node not in self.lost], self.site.drains))

    def wait(self, job_sets, seconds):
        self.slurm.finish(*(job for job in self.slurm.active if job.id in job_sets[0]))
