"""Usage: python -m benchmarks.planner BEFORE AFTER OUT.

Plans the file AFTER on made-up observations of a busy cluster that runs BEFORE, and writes the seconds taken to OUT.
"""

import sys
import time
from pathlib import Path

from muster.plan.context import PlanContext
from muster.plan.observed import ControllerView, HostView, Job, Live, LiveNode, Observed
from muster.plan.options import Options
from muster.plan.state import Names, State
from muster.render.layout import SLURM_FILES_ROLE
from muster.schedulers.managed import apply
from muster.schedulers.managed.render import placement
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.site.load import read_site
from muster.site.model import Cluster
from muster.slurm.hostlist import fold
from tests.support.model_site import ModelHost

MEMORY_SIZES = 20
"""Hosts of one model differ a little in the memory that they report."""
SECRETS = {"munge": bytes(128)}


def converged(cluster: Cluster) -> Observed:
    """Every host as an apply leaves it, and a running job on every node."""
    machines = [ModelHost("24.11") for _ in range(MEMORY_SIZES + 1)]
    for index, machine in enumerate(machines):
        machine.hardware["memory"] += index
    kinds = {name: index % MEMORY_SIZES + 1 if index else 0 for index, name in enumerate(cluster.hosts)}

    def views() -> dict[str, HostView]:
        replies = [HostView(machine.observe("")) for machine in machines]
        return {name: replies[kind] for name, kind in kinds.items()}

    bare = PlanContext(cluster, Observed(views(), controller=ControllerView(secrets=SECRETS)), Options())
    texts = slurm_files(bare.desired)
    files = placement.SlurmFiles(cluster, texts)
    for kind, hosts in {kinds[hosts.names[0]]: hosts for hosts in bare.host_classes}.items():
        for role, wanted in {**hosts.states, SLURM_FILES_ROLE: files.on(hosts.host)}.items():
            machines[kind].converge({"role": role, "state": wanted.to_dict(), "prune": True})
        for unit in machines[kind].units.values():
            unit["active"] = True
    partitions = {queue.name: {"Nodes": fold(queue.nodes)} for queue in cluster.queues}
    jobs = tuple(Job(node, "RUNNING", (queue.name,), (node,)) for queue in cluster.queues for node in queue.nodes)
    live = Live(True, partitions, dict.fromkeys(cluster.nodes, LiveNode()), jobs)
    managed = Names.of(partitions, cluster.nodes)
    state = State(
        fresh_install=True, applied=texts, managed=managed, hardware=bare.facts.hardware, partitions=partitions
    )
    on_disk = {f"/etc/slurm/{name}": text for name, text in texts.items()}
    return Observed(views(), controller=ControllerView(state, on_disk, live, secrets=SECRETS))


if __name__ == "__main__":
    before, after = (read_site(Path(name)).clusters[0] for name in sys.argv[1:3])
    observed = converged(before)
    start = time.perf_counter()
    plan = apply.plan(PlanContext(after, observed, Options()))
    Path(sys.argv[3]).write_text(str(time.perf_counter() - start))
    if plan.errors or plan.refusals or bool(plan.steps) != (sys.argv[1] != sys.argv[2]):
        raise SystemExit(
            f"not the plan that was meant: {plan.errors, plan.refusals, [step.action for step in plan.steps]}"
        )
