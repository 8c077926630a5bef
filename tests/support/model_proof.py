"""Test jobs and snapshots, for the model of a site."""

from copy import deepcopy

from muster.slurm.hostlist import expand
from plugins.module_utils.proof.jobs import failure
from tests.support.model_slurm import Refused

BREAKS_JOBS = "/bin/false"
"""No job runs on a node that has this in a file, or under a controller that runs it in a setting of its own."""
SILENCES_NODES = "unheard"
"""No node registers with a controller that runs a setting with this value."""
_KEPT = ("paths", "blocks", "texts", "roles", "units", "checks")


def _is_slurms(name):
    return name.startswith("/etc/slurm/") or name in ("slurm_config", "slurmd", "slurmctld")


def take_snapshots(host, names, keep, role=None):
    host.snapshots = {name: kept for name, kept in host.snapshots.items() if name in keep}
    for name in names:
        host.snapshots.setdefault(name, ["taken", deepcopy({key: getattr(host, key) for key in _KEPT})])


def roll_back(host, name, prune):
    def is_its(item):
        return item.startswith("/etc/slurm/") if name.endswith(".slurm") else not _is_slurms(item)

    for key, old in host.snapshots[name][1].items():
        staying = {item: value for item, value in getattr(host, key).items() if not (prune and is_its(item))}
        setattr(host, key, staying | {item: value for item, value in deepcopy(old).items() if is_its(item)})
    host.snapshots[name][0] = "restored"
    if prune:
        del host.snapshots[name]


def run_test_jobs(site, fatal=True, **request):
    site.test_request, findings = request, _findings(site, **request)
    if fatal and (failed := failure(findings)):
        raise Refused(failed)
    return findings


def _findings(site, targets, users, batch, **_):
    findings = []
    for node, gpu, has_room in ((target["node"], target["gpu"], target["has_room"]) for target in targets):
        if not has_room or node in site.slurm.drained or any(job.node == node for job in site.slurm.active):
            findings.append({"node": node, "not_run": "it is full"})
            continue
        assert site.reserved & {node, "ALL"}, "a user's job could have started there"
        site.tested.append(node)
        site.meanwhile()
        if BREAKS_JOBS in site.slurm.config.settings.get("PrologSlurmctld", ""):
            findings.append({"node": node, "failed": "it was cancelled"})
            continue
        texts = site.hosts[node].texts
        own = (text for path, text in texts.items() if path != "/etc/slurm/slurm.conf")
        settings = (line for line in texts.get("/etc/slurm/slurm.conf", "").splitlines() if "Slurmctld" not in line)
        if any(BREAKS_JOBS in text for text in (*own, *settings)):
            site.slurm.take_out(node, "Prolog error", by="slurm")
            findings.append({"node": node, "failed": "it left the node drained (Prolog error)"})
            continue
        findings.append({"node": node, "user": users[0], "gpu": gpu, "batch": batch})
    return findings


class ProofOperations:
    def reserve_nodes(self, nodes, **_):
        self.site.reserved = set(expand(nodes))

    def release_nodes(self):
        self.site.reserved = set()

    def resume_nodes(self, nodes):
        self.slurm.command("scontrol", "update", f"NodeName={nodes}", "State=RESUME")

    def test_jobs(self, **request):
        self.findings += run_test_jobs(self.site, **request)

    def check_queues(self, queues):
        assert set(queues) <= self.slurm.partitions.keys()
        self.site.asked_about = queues

    def check_address(self, address, port):
        if address != "ctl":
            raise Refused(f"SlurmctldAddr={address} does not answer on port {port}")

    def show_new_errors(self, since, gone):
        pass

    def record_proof(self, key, proved, untested, failed):
        findings = [*self.earlier, *self.findings]
        if cause := failure(findings):
            self.remember(key, failed)
            raise Refused(cause)
        self.remember(key, proved if any("user" in finding for finding in findings) else untested)

    def drain_on_failure(self, nodes, reason, remedy):
        if cause := failure([*self.earlier, *self.findings]):
            self.slurm.command("scontrol", "update", f"NodeName={nodes}", "State=DRAIN", f"Reason={reason}")
            raise Refused(f"{cause}\n{nodes} stays drained. {remedy}")
