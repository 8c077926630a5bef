"""A model of slurmctld that ends jobs where the real one does."""

from dataclasses import dataclass

from muster.slurm import output
from muster.slurm.hostlist import expand, fold
from muster.slurm.reader import read_config
from muster.slurm.times import format_slurm_time, parse_duration
from plugins.module_utils.proof import verification

POISON = "AcctGatherEnergyType"
"""With this setting the controller does not start."""
_LAYOUT = ("CPUs", "Sockets", "CoresPerSocket", "ThreadsPerCore", "Gres")


class Refused(Exception):
    pass


@dataclass
class Job:
    id: str
    queues: list
    named: tuple = ()
    held: bool = False
    state: str = "PENDING"
    node: str = ""

    @property
    def current(self):
        """A running job shows only the queue that it runs in."""
        return self.queues[:1] if self.node else self.queues

    def row(self):
        reason = "JobHeldUser" if self.held else "None"
        return [self.id, self.state, ",".join(self.current), self.node, fold(self.named), "ada", reason]


class ModelSlurm:
    def __init__(self, version):
        self.unregistered = set()
        self.version = version
        self.up = False
        self.text = self.config = None
        self.partitions, self.drained, self.jobs, self.reservations = {}, {}, [], []
        self.loads = []
        self.down, self.invalid, self.set_by = set(), set(), {}
        """More about the nodes in `drained`. Those in `down` have no drain unless they are in `drained_too`."""
        self.drained_too = set()

    @property
    def active(self):
        return [job for job in self.jobs if job.state in ("PENDING", "RUNNING")]

    @property
    def lost(self):
        return [job for job in self.jobs if job.state == "NODE_FAIL"]

    def load(self, files, how):
        new = read_config(files)
        old_style = self.version < "23.11"
        if POISON in new.settings:
            self.up = how == "reconfigure" and not old_style
            raise Refused("fatal: cannot find the plugin")
        if how == "reconfigure" and old_style and new.nodes.keys() != self.config.nodes.keys():
            self.up = False
            raise Refused("fatal: the list of nodes changed")
        placed = {node for switch in new.switches.values() for node in switch.nodes}
        children = {child for switch in new.switches.values() for child in switch.switches}
        assert placed == set(new.nodes) and children <= set(new.switches), files
        for job in self.active:
            if self._ends(job, new):
                job.state = "NODE_FAIL"
        self.up, self.text, self.config = True, files["/etc/slurm/slurm.conf"], new
        self.drained = {node: reason for node, reason in self.drained.items() if node in new.nodes}
        self.partitions = {
            name: {
                "Nodes": fold(queue.nodes) or "(null)",
                "State": queue.options.get("State", "UP"),
                "Default": queue.options.get("Default", "NO"),
                "MaxTime": format_slurm_time(parse_duration(queue.options.get("MaxTime", "unlimited"))),
            }
            for name, queue in new.partitions.items()
        }
        self.loads.append(how)

    def _ends(self, job, new):
        old = self.config
        if not set(job.queues) <= new.partitions.keys() or not {*job.named, job.node} - {""} <= new.nodes.keys():
            return True
        if old.settings["SelectType"] != new.settings["SelectType"]:
            return True
        return bool(job.node) and any(old.nodes[job.node].get(key) != new.nodes[job.node].get(key) for key in _LAYOUT)

    def members(self, queue):
        hostlist = self.partitions[queue]["Nodes"]
        return [] if hostlist == "(null)" else expand(hostlist)

    def submit(self, *queues, named=(), held=False):
        assert self.up and all(self.partitions[queue]["State"] == "UP" for queue in queues)
        self.jobs.append(Job(str(len(self.jobs) + 1), list(queues), tuple(named), held))
        self.schedule()
        return self.jobs[-1]

    def schedule(self):
        """One job to a node."""
        busy = {job.node for job in self.active}
        for job in self.active if self.up else ():
            for queue in job.queues if job.state == "PENDING" and not job.held else ():
                usable = self.members(queue) if self.partitions[queue]["State"] in ("UP", "DRAIN") else ()
                free = [node for node in usable if node not in busy and node not in self.drained]
                if node := next((node for node in free if not job.named or node in job.named), None):
                    job.state, job.node = "RUNNING", node
                    job.queues = [queue, *(other for other in job.queues if other != queue)]
                    busy.add(node)
                    break

    def finish(self, *jobs):
        for job in jobs:
            job.state = "COMPLETED"
        self.schedule()

    def command(self, program, *words):
        if not self.up:
            raise Refused("Unable to contact slurm controller")
        if program == "scancel":
            for job in self.active:
                job.state = "CANCELLED" if job.id in words else job.state
            return
        verb, values = words[0], dict(word.split("=", 1) for word in words[1:])
        if "PartitionName" in values:
            self._on_queue(verb, values["PartitionName"], values)
        elif "NodeName" in values:
            for node in expand(values["NodeName"]):
                self._on_node(node, values["State"], values.get("Reason"))
        else:
            job = self.jobs[int(values["JobId"]) - 1]
            if job.state != "PENDING":
                raise Refused("Job is no longer pending execution")
            job.queues = values["Partition"].split(",")

    def _on_node(self, node, state, reason):
        if state == "DRAIN":
            self.take_out(node, reason)
        elif node in self.invalid:
            raise Refused("Invalid node state specified")
        else:
            self.drained_too.discard(node)
            if state == "RESUME" or node not in self.down:
                self.down.discard(node)
                self.drained.pop(node, None)
                self.set_by.pop(node, None)

    def take_out(self, node, reason, state="DRAIN", by="root"):
        if state == "DRAIN" or (node in self.drained and node not in self.down):
            self.drained_too.add(node)
        if state == "DOWN":
            self.down.add(node)
        self.drained[node], self.set_by[node] = reason, by

    def notice_silence(self, node):
        """What Slurm does from 23.02 once SlurmdTimeout has passed."""
        self.take_out(node, " : ".join(filter(None, (self.drained.get(node), "Not responding"))), "DOWN", "slurm")

    def states(self, node):
        drains = node in self.drained and (node not in self.down or node in self.drained_too)
        flags = {"DRAIN": drains, "INVALID_REG": node in self.invalid}
        return ["DOWN" if node in self.down else "IDLE", *(flag for flag, is_set in flags.items() if is_set)]

    def _on_queue(self, verb, name, values):
        if name not in self.partitions:
            raise Refused("Invalid partition name specified")
        if verb == "update":
            self.partitions[name]["State"] = values["State"]
        elif any(name in job.current for job in self.active):
            raise Refused("Partition is in use")
        else:
            del self.partitions[name]
            for job in self.active:
                job.queues = [queue for queue in job.queues if queue != name]

    def _shown(self, node, record=None, silent=False):
        reason = f" Reason={self.drained[node]} [{self.set_by.get(node, 'root')}@now]" if node in self.drained else ""
        states = "+".join([*self.states(node), *(["NOT_RESPONDING"] if silent else [])])
        states = states.replace("IDLE", "UNKNOWN") if node in self.unregistered else states
        return output.nodes(f"NodeName={node} State={states}{reason}", record)[node]

    def resume(self, nodes, record=None):
        """Gives what is left of Muster's record of drains."""
        for node in nodes:
            if node in self.drained and verification.may_resume(self._shown(node, record)):
                self._on_node(node, "RESUME", None)
        return record and output.without_nodes(record, set(nodes) - self.drained.keys())

    def live(self, slurm_conf, silent, record=None):
        busy = {job.node for job in self.active}
        nodes = {
            node: self._shown(node, record, silent(node)) | {"has_room": node not in busy} for node in self.config.nodes
        }
        return {
            "runs_files": slurm_conf == self.text,
            "partitions": self.partitions,
            "nodes": nodes,
            "jobs": [job.row() for job in self.active],
            "reservations": self.reservations,
        }
