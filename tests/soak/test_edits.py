"""The soak test draws from the whole schema and the whole catalogue. The soak itself is in tests/system/soak."""

import ast
import re
from copy import deepcopy
from pathlib import Path
from random import Random

import pytest

from tests.system.soak import edits, site
from tests.system.soak.apply import Applied
from tests.system.soak.edits import Editor
from tests.system.soak.keys import LEFT_OUT, all_keys, settable

NOT_FOR_THE_ADMIN = re.compile(r"Muster writes this itself|needs Slurm [\d.]+ or later|and later refuse")


def is_drawn(key):
    """True also for an option that Muster owns, or that neither of the lab's releases has."""
    said = []
    for system in site.SYSTEMS:
        editor = Editor(system, Random(0))
        for _ in range(100):
            config = editor.set_unchecked(deepcopy(site.FIRST), key).config
            objection = site.objection(config, system)
            if not objection and site.admits_the_judge(config):
                return True
            if key.is_option and NOT_FOR_THE_ADMIN.search(objection):
                said.append(objection)
                break
    return len(said) == len(site.SYSTEMS)


@pytest.mark.slow
def test_every_key_and_option_is_drawn_or_left_out_with_a_reason():
    """Give a key that fails here values in values.py, or a reason in LEFT_OUT."""
    assert [key.path for key in settable() if not is_drawn(key)] == []
    assert LEFT_OUT.keys() <= all_keys().keys()


def walk(seed, steps):
    editor, config = Editor("debian-13", Random(seed)), site.FIRST
    return [config := editor.draw(config).config for _ in range(steps)]


def test_a_seed_gives_one_walk():
    assert walk(1, 8) == walk(1, 8) != walk(2, 8)


def test_the_walk_stays_near_the_first_site():
    assert max(len(edits._differences(config)) for config in walk(3, 100)) <= edits._MOST_DIFFERENCES + 2


def test_the_soak_imports_nothing_that_plans():
    trees = (ast.parse(path.read_text()) for path in Path(site.__file__).parent.glob("*.py"))
    imported = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    packages = {name.split(".")[1] for name in imported if name.startswith("muster.")}
    assert packages == {"config", "lab", "registry", "site", "slurm"}


@pytest.mark.parametrize(
    ("line", "nodes"),
    [
        ("Proved: test jobs ran as nobody from ctl, through sbatch and srun, on ctl,n[1,3].", ["ctl", "n1", "n3"]),
        ("Proved: test jobs ran as root from n1, through sbatch and srun, on n2, with a GPU on n2.", ["n2"]),
        ("Proved: test jobs ran as root from n1, through sbatch and srun, on n1; none could run on n2 (x).", ["n1"]),
        ("Not proved on n2, where no node has room. Elsewhere, test jobs ran through sbatch and srun, on n1.", ["n1"]),
        ("Not proved: no test job could run on n2 (it is full).", []),
    ],
)
def test_the_walk_reads_where_test_jobs_ran(line, nodes):
    assert list(Applied(0, 1, f"3 steps done.\n{line}\n", True).tested_nodes) == nodes
