"""The log, with a line for each apply; a folder for each finding; and the counts."""

import json
import re
from collections import Counter

from tests.system.soak import site
from tests.system.soak.keys import all_keys, settable


class Log:
    def __init__(self, folder, system, seed):
        self._folder, self._system, self._seed = folder, system, seed
        self._lines, self._outputs, self._number = [], [], 0
        self.changes = 0
        self.findings = []

    def begin(self, step):
        self._number, self._outputs = step.number, []

    def applied(self, edit, fault, done, look):
        self.changes += edit.kind != "again"
        self._outputs.append(f"=== {edit.text}; fault: {fault}; exit status {done.status}\n{done.output}")
        line = {"kind": edit.kind, "edit": edit.text, "keys": edit.keys, "fault": fault and str(fault)}
        line |= {"status": done.status, "outcome": done.outcome, "seconds": done.seconds, "verdict": "ok"}
        line["way"] = "the fan-out" if done.fanned_out else "Ansible's tasks"
        line["under"] = Counter(job.state for job in look.jobs.values() if job.state != "COMPLETED")
        line["said"] = "".join(re.findall(r"(?ms)^(?:error|refused): .*", done.output))
        self._lines.append(line)

    def finding(self, finding, step, log_tails):
        self.findings.append(finding)
        if not self._lines:
            self._lines.append({"kind": "between", "edit": "between changes"})
        self._lines[-1] |= {"verdict": finding.kind, "finding": str(finding)}
        folder = self._folder / "findings" / f"{self._system}-seed{self._seed}-step{step.number}-{len(self.findings)}"
        folder.mkdir(parents=True, exist_ok=True)
        story = (
            f"FINDING on {self._system}, seed {self._seed}, step {step.number} ({step.edit.text}): {finding}\n"
            f"  This step alone: make soak REPLAY={folder}\n"
            f"  The walk to it:  make soak SEED={self._seed} SYSTEMS={self._system} CHANGES={self.changes}\n"
        )
        record = {"system": self._system, "seed": self._seed, "number": step.number, "text": step.edit.text}
        files = {
            "finding.txt": story,
            "before.yml": site.as_text(step.before),
            "after.yml": site.as_text(step.edit.config),
            "step.json": json.dumps(record | {"fault": step.fault, "idle": step.idle}),
            "apply.txt": "\n".join(self._outputs),
            **{f"{host}.log": text for host, text in log_tails.items()},
        }
        for name, text in files.items():
            (folder / name).write_text(text)
        print(story, end="", flush=True)

    def flush(self, jobs, handmade):
        """Writes the step's lines, and moves the two counters into the last."""
        lines, self._lines = self._lines or [{"kind": "end", "verdict": "ok"}], []
        lines[-1] |= {"jobs": dict(jobs), "handmade": dict(handmade)}
        jobs.clear()
        handmade.clear()
        with (self._folder / f"{self._system}.jsonl").open("a") as file:
            for line in lines:
                print(json.dumps({"seed": self._seed, "step": self._number} | line), file=file)
                if "status" in line:
                    fault = f" [{line['fault']}]" if line["fault"] else ""
                    result = f"{line['outcome']} in {line['seconds']} s, {line['verdict']}"
                    print(f"{self._system} {self._seed}/{self._number}: {line['edit']}{fault}: {result}", flush=True)


def counts(folder):
    """Of all the runs that have written to this folder."""
    logs = {path.stem: list(map(json.loads, path.read_text().splitlines())) for path in sorted(folder.glob("*.jsonl"))}
    lines = [line for log in logs.values() for line in log]
    changes = [line for line in lines if _is_change(line)]
    drawn = Counter(key.is_option for key in all_keys().values() if any(key.path in line["keys"] for line in changes))
    known = Counter(key.is_option for key in settable())
    rows = {
        f"{len(changes)} changes": {system: sum(map(_is_change, log)) for system, log in logs.items()},
        "by kind": Counter(line["kind"] for line in changes),
        "by outcome": Counter(line["outcome"] for line in changes),
        "through": Counter(line["way"] for line in changes),
        "on a cluster that was": Counter("busy" if line["under"] else "idle" for line in changes),
        "further applies of the same file": Counter(line["outcome"] for line in lines if line["kind"] == "again"),
        "jobs": sum((Counter(line.get("jobs", {})) for line in lines), Counter()),
        "made by hand": sum((Counter(line.get("handmade", {})) for line in lines), Counter()),
        "faults": Counter(line["fault"].partition(" (")[0] for line in changes if line["fault"]),
        "drawn": {f"of {known[True]} Slurm options": drawn[True], f"of {known[False]} keys": drawn[False]},
        "findings": Counter(line["verdict"] for line in lines if line["verdict"] != "ok"),
    }
    return "\n".join(
        f"{title}: {', '.join(f'{number} {name}' for name, number in row.items()) or 'none'}"
        for title, row in rows.items()
    )


def _is_change(line):
    return line["kind"] in ("edit", "undo", "back", "untested")
