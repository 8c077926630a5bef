"""What the admin does by hand, with scontrol: drains, nodes set down, and reservations."""

import shlex
from collections import Counter
from itertools import count

from tests.system.soak import site, slurm

_REASONS = (
    "fan is loud",
    "Low RealMemory: DIMM being replaced",
    "gres/gpu 3 has ECC errors",
    "Prolog error",
    "muster: config change",
)
_RESERVATIONS = (
    "starttime=now+30days nodes={node}",
    "starttime=now nodes={node} flags=ignore_jobs",
    "starttime=now+30days licenses=tool:1 flags=any_nodes",
)


class Handmade:
    def __init__(self, hosts):
        self._hosts = hosts
        self._numbers = count(1)
        self.drains = {}
        """Each node's state and reason."""
        self.reservations = {}
        self.counts = Counter()

    def _scontrol(self, config, arguments):
        return self._hosts.run(site.controller(config), f"scontrol {arguments}").returncode == 0

    def drain(self, config, node, reason, state="DRAIN"):
        if self._scontrol(config, f"update nodename={node} state={state} reason={shlex.quote(reason)}"):
            self.drains[node] = slurm.Node(state, reason)
            self.counts["drains"] += 1

    def reserve(self, config, what):
        name = f"hand{next(self._numbers)}"
        if self._scontrol(config, f"create reservation reservationname={name} users={site.USER} duration=1-0 {what}"):
            self.reservations[name] = slurm.look(self._hosts, site.controller(config), ()).reservations[name]
            self.counts["reservations"] += 1

    def add_some(self, config, random, look):
        node, reason, what = random.choice(site.NODES[1:]), random.choice(_REASONS), random.choice(_RESERVATIONS)
        if random.random() < 0.2 and not self.drains and node in look.nodes and not look.nodes[node].is_out:
            # Setting a busy node down would end its jobs.
            down = random.random() < 0.5 and look.nodes[node].state == "IDLE"
            self.drain(config, node, reason, "DOWN" if down else "DRAIN")
        if random.random() < 0.2 and len(self.reservations) < 2:
            self.reserve(config, what.format(node=node))

    def lift_some(self, config, random):
        self.resume(config, [node for node in self.drains if random.random() < 0.2])
        self._delete(config, [name for name in self.reservations if random.random() < 0.2])

    def lift_all(self, config):
        self.resume(config, list(self.drains))
        self._delete(config, list(self.reservations))

    def resume(self, config, nodes):
        for node in nodes:
            self._scontrol(config, f"update nodename={node} state=resume")
            self.drains.pop(node, None)
            # Until the node has answered, Slurm puts off a job's next step for minutes.
            is_silent = f"scontrol show node {node} | grep -q NOT_RESPONDING"
            self._hosts.run(site.controller(config), f"timeout 10 sh -c 'while {is_silent}; do sleep 0.2; done'")

    def _delete(self, config, names):
        for name in names:
            self._scontrol(config, f"delete reservationname={name}")
            del self.reservations[name]
