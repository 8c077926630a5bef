"""The model site, whose controller also describes its pending jobs as squeue does."""

import json

import pytest

from muster.schedulers.managed.safety.needs import FIELDS, QUERY
from tests.support.model_site import ModelSite

MARK = "<mark>"
LEAST = {"GroupName": "ada", "TimeLimit": "5:00", "NumNodes": 1, "NumCPUs": 1, "MinMemory": "50M", "AllocNodes": "ctl"}


class DetailedSite(ModelSite):
    def __init__(self, folder):
        super().__init__(folder)
        self.asked, self.reserved, self.group_lines, self.scripts = {}, [], [], []

    def submit(self, *queues, named=(), **fields):
        """A held job. `fields` are squeue's, with _ for -."""
        job = self.slurm.submit(*queues, named=named, held=True)
        self.asked[job.id] = {key.replace("_", "-"): value for key, value in fields.items()}
        return job

    def answers(self, queries):
        jobs = [job for job in self.slurm.active if job.state == "PENDING"]
        rows = [LEAST | {"JobArrayID": job.id} | self.asked.get(job.id, {}) for job in jobs]
        parts = (
            "\n".join("".join(f"{row.get(name, 'N/A')}{MARK}" for name in FIELDS) for row in rows),
            "".join(f"\n{row['JobArrayID']}{MARK}{row.get('Excluded', '')}{MARK}" for row in rows),
            "".join(f"\n{line}" for line in self.reserved),
            "".join(f"\n{line}" for line in self.group_lines),
        )
        return {QUERY: [0, f"{MARK}\n" + f"\n{MARK}{MARK}!".join(parts), ""]}

    def control(self, host, request):
        """Scripts are noted, with whether slurmctld was up."""
        reply = super().control(host, request | {"operations": []})
        for operation in request["operations"]:
            if operation.get("argv", [""])[0] == "/usr/bin/env":
                self.scripts.append((operation["argv"][7], *operation["argv"][9:], self.slurm.up))
            elif "outdated" not in reply:
                reply = super().control(host, request | {"operations": [operation]})
        return reply

    def forget(self, key):
        state = json.loads(self.state)
        del state["memory"][key]
        self.state = json.dumps(state)

    def change(self, queue=None, nodes="n[1-2]", **more):
        """The queue a with these keys, and b on n[2-3]."""
        queues = [{"name": "a", "nodes": nodes} | (queue or {}), {"name": "b", "nodes": "n[2-3]"}]
        self.write({"queues": queues} | more)


@pytest.fixture
def site(tmp_path):
    site = DetailedSite(tmp_path)
    site.change()
    site.install()
    return site
