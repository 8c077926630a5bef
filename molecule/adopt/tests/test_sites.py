"""A real slurmctld reads each published site's own files, then the rendered import, and must report the same.

The files hold other people's addresses, so it runs only inside a lab host, which has no route out.
"""

import re

import pytest

from muster.importers.slurm import import_slurm
from muster.render.offline import render_site
from muster.site.load import load
from muster.slurm.version import SlurmVersion

SITES = """
    creic-buddy docker-cluster homelab-gpu hpcnow-simulator ib-testbed idia-htc jetstream-elastic ngscope-ci nstda-tara
    shine-gpu
"""
# What ties a site to its own machines, keys and database.
LOCAL = """
    SlurmctldHost ControlMachine ControlAddr SlurmUser SlurmctldPort SlurmctldPidFile SlurmctldLogFile SlurmSchedLogFile
    SlurmSchedLogLevel StateSaveLocation AccountingStorage(Type|Host|Port|Enforce) AuthType CredType AuthAlt\\w+
    SlurmdPort JobCompLoc JobSubmitPlugins MpiDefault
"""
HERE = """
SlurmctldHost=solo(127.0.0.1)
SlurmctldPort=7817
SlurmdPort=7818
StateSaveLocation=/srv/judge
SlurmctldPidFile=/srv/judge/pid
JobCompLoc=/srv/judge/jobs
"""
# What the originals have and today's Slurm refuses. The rendered files get no such help.
GONE = """
    FrontendName CacheGroups FastSchedule SchedulerPort AccountingStoreJobComment AccountingStorageLoc
    JobCompType(?==jobcomp/slurmdbd) PriorityUsageResetPeriod(?==HOURLY)
    TaskPluginParam(?==Sched) CgroupReleaseAgentDir TaskAffinity ConstrainKmemSpace
"""
ASK = """
cd /srv/judge
export SLURM_CONF=$PWD/slurm.conf
slurmctld -D -c > log 2>&1 &
trap 'kill -9 $!; wait' EXIT
until grep -q 'Running as primary' log; do kill -0 $! || { tail log >&2; exit 1; }; sleep 0.1; done
scontrol --all --oneliner --future show node | sed '/^No nodes/d' | sort
scontrol --all --oneliner show partition
"""
_PASSING = re.compile(r" (LastBusyTime|NodeSets(?==ALL))=\S+| \[\w+@[\dT:-]+\]|\+NOT_RESPONDING")


def without(keys, text):
    return re.sub(rf"(?im)^\s*({'|'.join(keys.split())})\s*=.*", "", text)


def report(by_hand, files):
    by_hand("solo", "rm -rf /srv/judge; mkdir /srv/judge")
    for name, text in files.items():
        # A partition's QOS must be in the site's database.
        text = re.sub(r" QOS=\w+", "", without(LOCAL, text)).replace(" /etc/slurm/", " ")
        by_hand("solo", f"cat > /srv/judge/{name}", text + (HERE if name == "slurm.conf" else ""))
    return _PASSING.sub("", by_hand("solo", ASK)).splitlines()


@pytest.mark.parametrize("name", SITES.split())
def test_slurmctld_reports_the_same_nodes_and_partitions(shared, by_hand, name):
    folder = shared / "samples/slurm-sites" / name
    version = SlurmVersion.parse(by_hand("solo", "slurmctld -V"))
    originals = {
        path.name: without(GONE, path.read_text()).replace("cons_res", "cons_tres") for path in folder.glob("*.conf")
    }
    site = load(import_slurm(folder / "slurm.conf", version).text.encode())
    rendered, (cluster,) = render_site(site), site.clusters
    # slurmctld spends many seconds on each name that does not resolve.
    names = {cluster.addresses.get(node, node) for node in cluster.nodes}
    by_hand("solo", "cat >> /etc/hosts", "".join(f"127.0.0.1 {name}\n" for name in names))

    before = report(by_hand, originals)
    after = report(by_hand, {path.partition("/")[2]: text for path, text in rendered.items()})

    assert any(line.startswith("PartitionName=") for line in before)
    assert len(after) == len(before)
    for old, new in zip(before, after, strict=True):
        assert new == old
