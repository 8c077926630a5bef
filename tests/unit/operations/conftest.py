"""The model site, with what key rotation and maintenance ask of it besides."""

import os
from collections import Counter

import pytest

from muster.run.exchanges import HostFailure
from plugins.module_utils import usage
from tests.support import model_site
from tests.support.model_site import ModelSite

KEY_FILE = "/etc/munge/munge.key"


class Operations(model_site._Operations):
    def make_secret(self, name, size, replace=False, **_):
        if replace or name not in self.site.secrets:
            self.site.secrets[name] = os.urandom(size)

    def run(self, argv, **rest):
        if argv[0] == "/bin/mv":
            self.site.secrets[os.path.basename(argv[2])] = self.site.secrets.pop(os.path.basename(argv[1]))
        else:
            super().run(argv, **rest)


class OperatedSite(ModelSite):
    def __init__(self, folder):
        super().__init__(folder)
        self.reboots, self.campaigns, self.broken, self.most_drained = Counter(), {}, set(), 0

    @property
    def keys(self):
        return {host.paths[KEY_FILE]["digest"] for host in self.hosts.values() if KEY_FILE in host.paths}

    def converge(self, host, request):
        if work := request.get("maintain"):
            assert host in self.slurm.drained and all(job.node != host for job in self.slurm.active)
            self.reboots[host] += self.campaigns.get(host) != work["campaign"]
            self.campaigns[host] = work["campaign"]
            self.most_drained = max(self.most_drained, len(self.slurm.drained))
        if "rebooted" in request and host in self.broken:
            raise HostFailure("slurmd stopped: no GPU")
        return super().converge(host, {"prune": False} | request)

    def observe(self, host, request):
        reply = super().observe(host, request)
        if request.get("usage"):
            jobs = [{"id": job.id, "state": job.state, "queues": job.current, "tasks": 1} for job in self.slurm.active]
            queues = usage.queues(self.slurm.partitions, [], jobs)
            reply["usage"] = {"queues": queues, "nodes": [], "jobs": jobs} if self.slurm.up else {"silence": "is dead"}
        return reply


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(model_site, "_Operations", Operations)
    site = OperatedSite(tmp_path)
    site.declare(a="n[1-4]")
    assert site.apply()["exit_code"] == 0
    return site


@pytest.fixture
def kill_at(site):
    """Kills the next run at that moment of it. `watch` is called at every moment of every run."""

    def arm(moment, watch=lambda: None):
        moments = iter(range(10**6))

        def meanwhile():
            watch()
            if next(moments) == moment:
                raise model_site.Killed

        site.meanwhile = meanwhile

    return arm
