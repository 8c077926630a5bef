"""The soak test. docs/soak.md describes it, and `make soak` runs it."""

import argparse
import json
import multiprocessing
import secrets
import signal
import sys
import tempfile
import time
from contextlib import closing
from itertools import product
from pathlib import Path

import yaml

from tests.system.soak import report, site
from tests.system.soak.edits import Edit
from tests.system.soak.faults import Fault
from tests.system.soak.runner import Soak, Step


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.system.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    parser.add_argument("--changes", type=int, default=1000, help="on all systems together")
    parser.add_argument("--systems", nargs="+", choices=site.SYSTEMS, default=list(site.SYSTEMS))
    parser.add_argument("--labs", type=int, default=1, help="for each system, with the seeds that follow --seed")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="begin no step after this long")
    parser.add_argument("--keep-going", action="store_true", help="after a finding, go on with a new lab")
    parser.add_argument("--folder", type=Path, help="for the logs and findings")
    parser.add_argument("--replay", type=Path, help="a finding's folder")
    return parser.parse_args()


def _walk(folder, system, seed, arguments):
    deadline = time.monotonic() + 60 * arguments.minutes
    changes = -(-arguments.changes // (len(arguments.systems) * arguments.labs))
    with closing(Soak(folder, system, seed)) as soak:
        if changes:
            soak.build()
            soak.walk(changes, arguments.keep_going, lambda: time.monotonic() > deadline or (folder / "stop").exists())
    sys.exit(bool(soak.log.findings))


def _replay(folder, finding):
    record = json.loads((finding / "step.json").read_text())
    before, after = (yaml.load((finding / f"{name}.yml").read_text(), yaml.BaseLoader) for name in ("before", "after"))
    fault = record["fault"] and Fault(*record["fault"])
    with closing(Soak(folder, record["system"], record["seed"])) as soak:
        soak.replay(Step(record["number"], before, Edit("edit", after, record["text"]), fault, record["idle"]))
    sys.exit(bool(soak.log.findings))


def main():
    arguments = _arguments()
    folder = (arguments.folder or Path(tempfile.mkdtemp(prefix="muster-soak-"))).resolve()
    (folder / "stop").unlink(missing_ok=True)
    if arguments.replay:
        labs = [multiprocessing.Process(target=_replay, args=(folder, arguments.replay))]
    else:
        print(f"Seed {arguments.seed}. To end early: touch {folder}/stop", flush=True)
        walks = product(arguments.systems, range(arguments.seed, arguments.seed + arguments.labs))
        labs = [multiprocessing.Process(target=_walk, args=(folder, *walk, arguments)) for walk in walks]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for lab in labs:
        lab.start()
    # Each lab's process removes its lab, and the counts are still shown.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: [lab.terminate() for lab in labs])
    for lab in labs:
        lab.join()
    print(f"{report.counts(folder)}\nThe logs are in {folder}")
    return any(lab.exitcode for lab in labs)


if __name__ == "__main__":
    multiprocessing.set_start_method("fork")
    sys.exit(main())
