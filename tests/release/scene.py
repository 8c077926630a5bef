"""A lab as the release leaves it: built, busy, and with the removal of two queues pending."""

import json
import shutil

from tests.release.interface import SITE, json_keys
from tests.support.site import LabSite, run

LEAVING = ("leaving", "cc")
OLD_JOB = "before-the-backup"


class ReleasedSite(LabSite):
    """Its commands are the release's."""

    def __init__(self, release, folder):
        super().__init__(folder / "config.yml")
        self.release_tree = release
        shutil.copy(SITE, self.path)

    def command(self, *arguments, **options):
        return run(*self.release_tree.muster, *arguments, env=self.release_tree.environment, **options)

    def muster(self, command, *arguments, **options):
        return self.command(command, self.path, "--lab", *arguments, **options)

    def build(self):
        self.command("lab", "up", self.path, "--os", "debian-12")
        self.apply()

    def begin_removals(self):
        """Gives the running job of each queue."""
        jobs = {queue: self.submit_blocked("-p", queue, "--mem=10") for queue in (*LEAVING, "gpu")}
        for job in jobs.values():
            self.await_state(job, "RUNNING")
        with self.editing() as config:
            config["queues"] = [queue for queue in config["queues"] if queue["name"] not in LEAVING]
        self.apply("--yes")
        return jobs


def read_json(site, host, name):
    return json.loads(site.host(host).file(f"/var/lib/muster/{name}").content_string)


def live_keys(site):
    """Of `status --json`, and of a plan that has steps and something pending."""
    status = json.loads(site.muster("status", "--json", "--nodes", "--jobs").stdout)
    before = site.config()
    site.write(before | {"queues": [{"name": "other", "nodes": "gpu1"}]})
    try:
        plan = site.plan("--exit-code", expect=3)
    finally:
        site.write(before)
    keys = json_keys(plan, "plan") | json_keys(status, "status")
    # Which states occur depends on the machine's CPUs.
    return keys | {"status.clusters[].queues[].node_states": []}
