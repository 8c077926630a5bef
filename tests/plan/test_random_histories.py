"""Random edits, job arrivals, outages and kills, against a model of Slurm."""

import random

import pytest

from tests.support.effort import QUICK
from tests.support.model_site import CONF, Killed, ModelSite
from tests.support.model_slurm import POISON

NODES = [f"n{number}" for number in range(1, 7)]
SEEDS = 1 if QUICK else 6
EDITS_PER_SEED = 25


class Admin:
    """Holds the file, and changes it in one of the ways in which admins do."""

    def __init__(self, dice):
        self.dice, self.names = dice, iter(f"q{number}" for number in range(1000))
        self.queues = {next(self.names): {"nodes": self.some_nodes()} for _ in range(3)}
        self.hardware, self.slurm, self.leaves = {}, {}, 0

    def some_nodes(self):
        return sorted(self.dice.sample(NODES, self.dice.randint(1, 3)))

    def edit(self):
        dice, queues = self.dice, self.queues
        name = dice.choice(list(queues))
        match dice.choice(
            ["add", "remove", "rename", "members", "members", "limit", "hardware", "setting", "topology"]
        ):
            case "add":
                queues[next(self.names)] = {"nodes": self.some_nodes()}
            case "remove" if len(queues) > 1:
                del queues[name]
            case "rename":
                queues[next(self.names)] = queues.pop(name)
            case "members":
                queues[name]["nodes"] = self.some_nodes()
            case "limit":
                queues[name]["max_time"] = f"{dice.randint(1, 99)}h"
            case "hardware":
                sizes = [
                    {"cores_per_socket": dice.randint(1, 8)},
                    {"gres": {"name": "fpga", "count": dice.randint(1, 4)}},
                ]
                self.hardware[dice.choice(NODES)] = dice.choice(sizes)
            case "setting":
                self.slurm[dice.choice(["MaxJobCount", "KillWait", "SlurmdPort"])] = dice.randint(7000, 9000)
            case _:
                self.leaves = dice.randint(0, 3)

    def config(self, **slurm):
        nodes = sorted({node for queue in self.queues.values() for node in queue["nodes"]})
        count = min(self.leaves, len(nodes))
        switches = [{"name": f"leaf{index}", "nodes": nodes[index::count]} for index in range(count)]
        spine = [{"name": "spine", "switches": [switch["name"] for switch in switches]}] if switches else []
        return {
            "queues": [{"name": name, **queue} for name, queue in self.queues.items()],
            "nodes": [{"names": node, **sizes} for node, sizes in self.hardware.items() if node in nodes],
            "topology": {"switches": switches + spine},
            "slurm": self.slurm | slurm,
        }


def users_act(slurm, dice):
    if not slurm.up:
        return
    if open_queues := [name for name, queue in slurm.partitions.items() if queue["State"] == "UP"]:
        queues = dice.sample(open_queues, min(len(open_queues), dice.choice([1, 1, 2])))
        members = slurm.members(queues[0])
        named = [dice.choice(members)] if members and dice.random() < 0.2 else []
        slurm.submit(*queues, named=named, held=dice.random() < 0.1)
    if len(slurm.active) > 4:
        slurm.finish(*dice.sample(slurm.active, 2))


def troubled_apply(site, admin, dice):
    """Any of: a setting that stops the controller, a node that is off, a controller that has died, and a kill."""
    deadly = dice.random() < 0.08
    site.write(admin.config(**{POISON: "acct_gather_energy/absent"} if deadly else {}))
    off = site.hosts[dice.choice(NODES)]
    off.reachable = dice.random() > 0.1
    site.slurm.up &= dice.random() > 0.05
    fuse = iter(range(dice.randint(0, 40) if dice.random() < 0.25 else 10**6))

    def meanwhile():
        if next(fuse, None) is None:
            raise Killed
        if dice.random() < 0.15:
            users_act(site.slurm, dice)

    site.meanwhile = meanwhile
    outcome = site.apply(allow_mass_removal=True)
    if outcome and off.reachable:
        assert outcome["exit_code"] == deadly, outcome
        assert site.slurm.up
    off.reachable, site.meanwhile = True, lambda: None
    site.write(admin.config())


def assert_settled(site):
    outcome = site.apply(allow_mass_removal=True)
    assert outcome["exit_code"] == 0, outcome
    plan = site.plan()
    assert (plan["steps"], plan["refusals"], plan["errors"]) == ([], [], [])
    assert site.lock is None
    return plan


@pytest.mark.parametrize("version", ["22.05", "24.11"])
@pytest.mark.parametrize("seed", range(SEEDS))
def test_no_job_is_lost_every_run_converges_and_a_second_plan_is_empty(tmp_path, seed, version):
    dice = random.Random(f"{seed} {version}")
    site, admin = ModelSite(tmp_path, version), Admin(dice)
    site.write(admin.config())
    assert_settled(site)
    for _ in range(EDITS_PER_SEED):
        for _ in range(3):
            users_act(site.slurm, dice)
        admin.edit()
        troubled_apply(site, admin, dice)
        if dice.random() < 0.5:
            assert_settled(site)
        assert site.slurm.lost == []

    site.slurm.finish(*site.slurm.active)
    assert assert_settled(site)["pending"] == []
    assert {name: site.slurm.members(name) for name in site.slurm.partitions} == {
        name: queue["nodes"] for name, queue in admin.queues.items()
    }
    assert site.slurm.drained == {}
    assert {site.hosts[node].texts[CONF] for node in site.slurm.config.nodes} == {site.slurm.text}
    assert {job.state for job in site.slurm.jobs} == {"COMPLETED"}
