"""Write the records from the Muster that Python imports. Run it at a release, and never to make a test pass.

python -m tests.release.record [NAME...]
"""

import sys
import tempfile
from pathlib import Path

import yaml

from tests.release import interface, python_names, test_stored
from tests.release.released import HERE

CONSENT = "--adopt --allow-mass-removal --force q --move-jobs old=new"
COMMAND_LINES = (
    f"plan CONFIG --lab --cluster rich {CONSENT}",
    f"apply CONFIG --lab {CONSENT}",
    "apply CONFIG --lab --wait 2h --rebuild image --pull container --forget-cluster south",
    "status CONFIG --lab --nodes --jobs",
    "images CONFIG --lab --rebuild image --offline --check",
    "maintain CONFIG --lab --nodes gpu1 --batch 2 --wait 2h --no-upgrade --cancel --dry-run",
    "rotate-key CONFIG --lab --dry-run",
    "backup CONFIG --lab --to backups",
    "restore CONFIG --lab --from BACKUP --overwrite --dry-run",
    "destroy CONFIG --lab --force q",
)


def resources():
    with tempfile.TemporaryDirectory() as folder:
        return test_stored.resources(Path(folder))


TABLES = {
    "commands": interface.commands,
    "variables": lambda: {line: interface.playbook_of(line) for line in COMMAND_LINES},
    "config": interface.config_keys,
    "collection": interface.collection,
    "show": interface.shown_keys,
    "resources": resources,
    "python": python_names.table,
}


def entry(name, facts):
    """On one line if that fits, and else one fact a line."""
    line = yaml.safe_dump({name: facts}, default_flow_style=None if isinstance(facts, list) else False, width=1000)
    if len(line) > 120:
        line = yaml.safe_dump({name: facts}, width=1000).replace("\n- ", "\n  - ")
    return line.replace(": null\n", ":\n")


def write(name, table):
    (HERE / f"records/{name}.yml").write_text("---\n" + "".join(entry(*item) for item in table.items()))


if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        write(name, TABLES[name]())
