"""One look at the cluster, through Slurm's own commands."""

import re
from typing import NamedTuple

_JOBS = "squeue -a -r -h -t all -O 'JobArrayID:|,Name:|,State:|,RestartCnt:|,NodeList:|,Reason:|'"
_RESERVED = ("StartTime", "EndTime", "Nodes", "Licenses", "Users")


class NoAnswer(Exception):
    pass


class Job(NamedTuple):
    id: str
    name: str
    state: str
    restarts: str
    nodes: str
    reason: str


class Node(NamedTuple):
    state: str
    reason: str

    @property
    def is_out(self):
        return bool({"DOWN", "DRAIN", "FAIL", "INVALID_REG"}.intersection(re.findall(r"\w+", self.state)))

    @property
    def is_held_by_muster(self):
        return self.is_out and "muster" in self.reason.lower()


class Look(NamedTuple):
    jobs: dict
    nodes: dict
    reservations: dict


def look(hosts, host, job_names):
    script = f"{_JOBS} -n {','.join(['-', *job_names])} && echo @@ && scontrol -a show node && echo @@"
    done = hosts.run(host, f"{script} && scontrol -o show reservation")
    if done.returncode:
        raise NoAnswer(f"on {host}: {done.stdout.strip()[-600:]}")
    jobs, nodes, reservations = done.stdout.split("@@\n")
    rows = (line.split("|") for line in jobs.splitlines() if line.count("|") == len(Job._fields))
    return Look(
        {row[0].strip(): Job(*map(str.strip, row[:-1])) for row in rows},
        {text.split()[0]: _node(text) for text in re.split(r"(?m)^NodeName=", nodes)[1:]},
        dict(map(_reservation, re.findall(r"(?m)^ReservationName=.*", reservations))),
    )


def _node(text):
    reason = re.search(r"(?m)^\s+Reason=(.*?)(?: \[\S+@\S+\])?$", text)
    return Node(re.search(r"\sState=(\S+)", text)[1], reason[1] if reason else "")


def _reservation(line):
    fields = dict(re.findall(r"(\w+)=(\S*)", line))
    return fields["ReservationName"], {name: fields.get(name) for name in _RESERVED}
