"""No two programs are given the same port."""

from collections.abc import Iterator

from muster.config.problems import Problem, format_path
from muster.site.model import Cluster

_SLURM_PORTS = {6817: "slurmctld", 6818: "slurmd", 6819: "slurmdbd"}


def check(cluster: Cluster) -> Iterator[Problem]:
    subjects = cluster.registry.subjects
    taken = _SLURM_PORTS | {port: owner for subject in subjects for port, owner in subject.fixed_ports.items()}
    for subject in reversed(subjects):
        for path, port in subject.chosen_ports(cluster).items():
            if port in taken:
                yield Problem(path, f"{port} is taken by {taken[port]}; choose another port")
            taken[port] = format_path(path)
