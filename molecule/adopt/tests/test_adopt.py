"""A cluster that was set up by hand is taken over under a running job."""

from tests.support.site import eventually, run

SLURM_CONF = """\
ClusterName=Handmade
ControlMachine={controller}
SlurmUser=slurm
CryptoType=crypto/munge
FastSchedule=1
StateSaveLocation=/srv/state
SlurmctldPidFile=/run/slurmctld.pid
SlurmctldLogFile=/var/log/slurmctld.log
SlurmdLogFile=/var/log/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
ReturnToService=2
MailDomain="{{{{ 6 * 7 }}}} $HOME \\#1"
Include /etc/slurm/nodes.conf
PartitionName=DEFAULT Nodes=ALL State=UP
PartitionName=short Default=YES MaxTime=60
PartitionName=long MaxTime=INFINITE
"""
NODES_CONF = "NodeName={node} CPUs=1 Boards=1 SocketsPerBoard=1 CoresPerSocket=1 RealMemory=500 State=UNKNOWN\n"
# Copies of the packaged programs stand in for a build: Muster sees only that they lie elsewhere.
SELF_BUILT = """
mkdir -p /opt/slurm/bin /opt/slurm/sbin
(cd /usr/bin; cp sacct sacctmgr salloc sbatch scancel scontrol sinfo squeue srun sshare /opt/slurm/bin)
for name in slurmctld slurmd; do
  cp /usr/sbin/$name /opt/slurm/sbin
  sed "s|/usr/sbin/|/opt/slurm/sbin/|" /lib/systemd/system/$name.service > /etc/systemd/system/$name.service
done
systemctl daemon-reload
"""
PREPARE = """
cat >> /etc/hosts
rm -f /var/tmp/go-*
install -d -m 700 -o slurm /srv/state
install -o slurm /dev/null /var/log/slurmctld.log
"""
UBUNTU = """printf 'ID=ubuntu\\nVERSION_ID="22.04"\\nPRETTY_NAME="Ubuntu 22.04"\\n' > /etc/os-release"""
PROLOGS = """
for name in first second; do
  printf '#!/bin/sh\\necho %s >> /var/tmp/prologs\\n' $name | install /dev/stdin /etc/slurm/$name
done
"""
CGROUPS = "test -e /sys/fs/cgroup/cgroup.controllers || echo v1"
KEPT = "sha256sum /etc/munge/munge.key; id slurm; id munge; stat -c '%a %U' /srv/state"


def set_up(site, by_hand, folder, controller, node, more="", lines=""):
    """Starts the cluster, and leaves a copy of its files in the folder."""
    files = {"slurm.conf": SLURM_CONF.format(controller=controller) + lines, "nodes.conf": NODES_CONF.format(node=node)}
    files["cgroup.conf"] = "CgroupPlugin=cgroup/v1\n" if "v1" in by_hand(node, CGROUPS) else ""
    hosts = "".join(f"{address} {name}\n" for name, address in site.lab.hosts().items())
    for host in {controller, node}:
        for name, text in files.items():
            (folder / name).write_text(text)
            by_hand(host, f"cat > /etc/slurm/{name}", text)
        by_hand(host, PREPARE, hosts)
        by_hand(host, f"cat > /etc/munge/munge.key; systemctl restart munge\n{more}", "a key that the admin made " * 3)
    by_hand(controller, "systemctl enable --now slurmctld")
    by_hand(node, "systemctl enable --now slurmd")
    eventually(lambda: site.host(controller).run("sinfo -h -N -p short -o %t").stdout.strip() == "idle", "an idle node")


def import_site(site, folder, *options):
    done = run("muster", "import", "slurm", folder / "slurm.conf", *options)
    site.path.write_text(done.stdout)
    return done.stderr


def adopt_under_jobs(site, by_hand, hosts):
    running = site.start_blocked()
    queued = site.submit("true", "--partition=long")
    before = [by_hand(host, KEPT) for host in hosts]

    site.apply("--adopt")

    assert (site.job(running), site.job(queued)) == ("RUNNING", "PENDING")
    assert all(site.host(host).file("/etc/slurm/slurm.conf").contains("Written by Muster") for host in hosts)
    assert [by_hand(host, KEPT) for host in hosts] == before
    assert "= {{ 6 * 7 }} $HOME #1\n" in site.controller.check_output("scontrol show config")
    plan = site.plan()
    assert (plan["steps"], plan["pending"]) == ([], [])
    site.finish(running)
    site.await_state(queued, "COMPLETED")
    assert site.job(running, "%u") == "ada"
    assert site.controller.check_output("scontrol show job %s | grep -o 'Restarts=[0-9]*'", running) == "Restarts=0"


def test_a_packaged_cluster_is_adopted_under_a_running_job(site, by_hand, tmp_path):
    set_up(site, by_hand, tmp_path, "ctl", "n1")
    assert "/etc/slurm/nodes.conf: read from nodes.conf" in import_site(site, tmp_path)
    adopt_under_jobs(site, by_hand, ["ctl", "n1"])


def test_a_self_built_slurm_is_adopted_as_it_is(site, by_hand, tmp_path):
    set_up(site, by_hand, tmp_path, "solo", "solo", SELF_BUILT)
    import_site(site, tmp_path)
    assert "set packages.slurm.prefix to /opt/slurm" in site.apply("--adopt", expect=1).output
    import_site(site, tmp_path, "--prefix", "/opt/slurm", "--config-dir", "/etc/slurm")
    adopt_under_jobs(site, by_hand, ["solo"])
    programs = by_hand("solo", "for name in slurmctld slurmd; do readlink /proc/$(pgrep -ox $name)/exe; done")
    assert programs.split() == ["/opt/slurm/sbin/slurmctld", "/opt/slurm/sbin/slurmd"]


def test_a_site_on_schedmds_packages_and_ubuntu_stays_on_them(site, by_hand, tmp_path):
    def packages():
        return dict(map(str.split, by_hand("smd", "dpkg-query --show '*slurm*' | grep '[0-9]$'").splitlines()))

    prologs = ["first", "second"] if by_hand("smd", "slurmd -V") >= "slurm-wlm 24.05" else ["first"]
    lines = "".join(f"Prolog=/etc/slurm/{name}\n" for name in prologs)
    set_up(site, by_hand, tmp_path, "smd", "smd", UBUNTU + PROLOGS, lines)
    before = packages()
    import_site(site, tmp_path)
    adopt_under_jobs(site, by_hand, ["smd"])
    assert packages() == before
    by_hand("smd", "rm /var/tmp/prologs; srun true")
    assert by_hand("smd", "cat /var/tmp/prologs").split() == prologs

    # Only this host's repository has it, so the lab must not look for it in Debian's.
    with site.editing() as config:
        config["packages"] = {"slurm": {"names": {"login": ["slurm-smd-client", "rival"]}}}
    assert "as that would remove slurm-smd-client;" in site.apply(expect=1).output
    assert packages() == before

    with site.editing() as config:
        del config["packages"]
        config["accounting"] = True
    site.apply()
    assert packages() == before | {"slurm-smd-slurmdbd": before["slurm-smd"]}
    job = site.submit("true")
    eventually(lambda: by_hand("smd", f"sacct -nXP -j {job} -o state").strip() == "COMPLETED", "the job's record")
    assert by_hand("smd", "mysql -Ne 'select @@innodb_snapshot_isolation'").strip() == "0"
