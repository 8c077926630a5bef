"""Read and change the states of Slurm's nodes."""

import re
import socket
import subprocess
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from muster.errors import MusterError
from muster.slurm import output
from muster.slurm.hostlist import fold

OWN_REASON = "autoscale: "
_NOWHERE = "233.252.0.1"
"""Multicast, so that the kernel refuses to connect to it and sends nothing."""
_ADDRESSES_AT_ONCE = 2000
_REASON_LENGTH = 300
_GPUS = re.compile(r"(?:^|,)gpu(?::[^:,(]+)?:(\d+)")


class SlurmError(MusterError):
    pass


@dataclass(frozen=True)
class Node:
    states: frozenset[str]
    reason: str = ""
    address: str = ""
    size: tuple[int, int, int] = (0, 0, 0)
    """CPUs, megabytes and GPUs."""
    set_by: str = "root"
    """Who set the reason."""

    @property
    def has_jobs(self) -> bool:
        return bool(self.states & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def ending(self) -> bool:
        return "POWERING_DOWN" in self.states

    @property
    def starting(self) -> bool:
        return "POWERING_UP" in self.states and not self.states & {"POWERING_DOWN", "DOWN"}

    @property
    def off(self) -> bool:
        """Not one that a job was just given, and that Slurm is about to resume."""
        return "POWERED_DOWN" in self.states and not self.has_jobs and not self.states & {"POWER_UP", "POWERING_UP"}

    @property
    def free(self) -> bool:
        """Without a VM, and one that Slurm would give a job."""
        return (self.off or self.ending) and not self.states & {"DOWN", "DRAIN"}

    @property
    def up(self) -> bool:
        return not self.states & {"POWERED_DOWN", "POWERING_DOWN", "POWERING_UP"}


def parse_nodes(text: str) -> dict[str, Node]:
    nodes = {}
    for record, line in output.records(text, "NodeName"):
        if "State" in record:
            states = output.node_states(record)
            reason = output.node_reason(line, states)
            gpus = sum(map(int, _GPUS.findall(record.get("Gres", ""))))
            nodes[record["NodeName"]] = Node(
                frozenset(states),
                reason.text,
                record.get("NodeAddr", ""),
                (int(record["CPUTot"]), int(record["RealMemory"]), gpus),
                reason.set_by,
            )
    return nodes


class Slurm:
    def __init__(self, paths: Mapping[str, str], controllers: Sequence[str] = ()) -> None:
        self._paths = paths
        self._controllers = controllers

    def is_active_controller(self) -> bool:
        """With a backup controller, the first one that answers is."""
        if len(self._controllers) < 2:
            return True
        answering = re.findall(r" at (\S+) is UP", self._run("scontrol", "ping", check=False))
        return answering[:1] == [socket.gethostname().partition(".")[0]]

    def nodes(self) -> dict[str, Node]:
        if nodes := parse_nodes(self._run("scontrol", "--all", "--oneliner", "show", "node")):
            return nodes
        raise SlurmError("slurmctld shows no nodes")

    def mark_down(self, nodes: Collection[str], reason: str) -> None:
        """Slurm requeues their jobs. One that has not begun is requeued even if it was submitted with --no-requeue."""
        names = fold(nodes)
        listing = ["--all", "--noheader", "--states=CONFIGURING", "--Format=JobID: ,Requeue: ,BatchFlag: "]
        rows = (line.split() for line in self._run("squeue", *listing, f"--nodelist={names}").splitlines())
        not_requeueable = [job for job, requeue, batch in rows if requeue == "0" and batch != "0"]
        try:
            for job in not_requeueable:
                self._run("scontrol", "update", f"JobId={job}", "Requeue=1", check=False)
            self._update(nodes, "DOWN", reason)
        finally:
            for job in not_requeueable:
                self._run("scontrol", "update", f"JobId={job}", "Requeue=0", check=False)

    def power_down(self, nodes: Collection[str], reason: str) -> None:
        """Each takes no new job, and is suspended when its last one ends."""
        self._update(nodes, "POWER_DOWN_ASAP", reason)

    def give_up(self, nodes: Collection[str], reason: str) -> None:
        self.mark_down(nodes, reason)
        self._update(nodes, "POWER_DOWN_FORCE", reason)

    def give_no_address(self, nodes: Collection[str]) -> None:
        """Give each an address that leads nowhere, until it registers its own.

        Before 23.11 slurmctld calls the nodes of a job that ends, also those that never came up, and Debian's stands
        still for ten seconds over each name that does not resolve.
        """
        names = sorted(nodes)
        for first in range(0, len(names), _ADDRESSES_AT_ONCE):
            part = names[first : first + _ADDRESSES_AT_ONCE]
            self._run("scontrol", "update", f"NodeName={fold(part)}", f"NodeAddr={','.join([_NOWHERE] * len(part))}")

    def release(self, nodes: Collection[str]) -> None:
        """Not with RESUME, which would mark them as not responding."""
        self._update(nodes, "IDLE")

    def _update(self, nodes: Collection[str], state: str, reason: str = "") -> None:
        text = " ".join(reason.replace('"', "'").split())[:_REASON_LENGTH]
        why = [f"Reason={OWN_REASON}{text}"] if reason else []
        self._run("scontrol", "update", f"NodeName={fold(nodes)}", f"State={state}", *why)

    def _run(self, program: str, *arguments: str, check: bool = True) -> str:
        argv = [f"{self._paths['prefix']}/bin/{program}", *arguments]
        conf = f"{self._paths['config_dir']}/slurm.conf"
        try:
            # Without the file, Slurm's commands search for a controller for a minute.
            open(conf, "rb").close()
            result = subprocess.run(
                argv, env={"SLURM_CONF": conf}, capture_output=True, text=True, errors="replace", timeout=120
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise SlurmError(f"{program}: {error}") from None
        if check and result.returncode:
            raise SlurmError(f"{program} {' '.join(arguments)}: {result.stderr.strip() or result.stdout.strip()}")
        return result.stdout
