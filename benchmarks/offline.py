"""What touches no host: validate, render and the planner, up to 100,000 nodes."""

import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import Sample, medians, report, timed

QUEUES = 200
REPEATS = 3


def write_site(path: Path, nodes: int, queues: int, first: int = 0) -> Path:
    """A node group and a leaf switch for each queue. Raising `first` takes a queue away and adds another."""
    ranges = {number: f"'r{number}n[1-{nodes // queues}]'" for number in range(first, first + queues)}
    lines = ["name: bench", "controller: ctl", "nodes:"]
    lines += [f"  - {{names: {names}, features: [rack{number}]}}" for number, names in ranges.items()]
    lines += [
        "queues:",
        *(f"  - {{name: q{number}, nodes: {names}, max_time: 4h}}" for number, names in ranges.items()),
    ]
    lines += ["topology:", "  switches:", f"    - {{name: top, switches: 'leaf[{first}-{first + queues - 1}]'}}"]
    lines += [f"    - {{name: leaf{number}, nodes: {names}}}" for number, names in ranges.items()]
    path.write_text("\n".join(lines) + "\n")
    return path


def planner(before: Path, after: Path) -> Sample:
    """The memory is the whole process's, made-up observations included."""
    result = before.with_suffix(".seconds")
    whole = timed([sys.executable, "-m", "benchmarks.planner", before, after, result])
    return Sample(float(result.read_text()), whole.megabytes)


def main(folder: Path) -> None:
    small = write_site(folder / "small.yml", 4, 2)
    starts = {
        "ansible-playbook --version": ["ansible-playbook", "--version"],
        "muster validate": ["muster", "validate", small],
    }
    samples = medians({name: partial(timed, argv) for name, argv in starts.items()}, 3 * REPEATS)
    report("A small file", samples, "ansible-playbook --version")
    cases = {"render, 4 nodes": partial(timed, ["muster", "render", small, "--out", folder])}
    for nodes in (10_000, 100_000):
        site = write_site(folder / f"{nodes}.yml", nodes, QUEUES)
        edited = write_site(folder / f"{nodes}-edited.yml", nodes, QUEUES, first=1)
        cases[f"render, {nodes:,} nodes"] = partial(timed, ["muster", "render", site, "--out", folder])
        cases[f"plan, {nodes:,} nodes, no change"] = partial(planner, site, site)
        cases[f"plan, {nodes:,} nodes, a queue replaced"] = partial(planner, site, edited)
    report(f"Large sites, in {QUEUES} queues", medians(cases, REPEATS), "render, 4 nodes", memory=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
