"""`make rpm`: the host agent with real dnf, rpm, versionlock and firewalld, on a Debian lab host that passes for EL."""

import json
import os
import shutil
from pathlib import Path

import pytest

from muster.lab import Lab, LabHost
from muster.lab.disk import SHARED
from muster.render.resources import Package, RoleState
from muster.render.templates import fill
from plugins.plugin_utils import direct

PYTHON = "/usr/bin/python3"
AGENT = Path(direct.__file__).parents[1] / "module_utils"
TOOLS = ["dnf", "dnf-plugins-core", "rpm", "createrepo-c", "firewalld", "netbase"]
PREPARE = f"""
apt-get -qq update
DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends {" ".join(TOOLS)} >/dev/null
rm /etc/debian_version
# Debian turns on plugins that EL packages apart.
find /usr/lib/python3/dist-packages/dnf-plugins -name '*.py' ! -name versionlock.py -delete
mkdir -p /srv/rpms /etc/yum.repos.d /etc/dnf/plugins /etc/dnf/vars /etc/rpm
echo '%_dbpath /var/lib/rpm' > /etc/rpm/macros
echo 9 > /etc/dnf/vars/releasever
printf '[main]\\nenabled=1\\nlocklist=/etc/dnf/plugins/versionlock.list\\n' > /etc/dnf/plugins/versionlock.conf
printf '[site]\\nname=site\\nbaseurl=file:///srv/rpms\\ngpgcheck=0\\n' > /etc/yum.repos.d/site.repo
"""
RESET = """
rpm --query --all | xargs --no-run-if-empty rpm --erase --nodeps
rm -rf /srv/rpms/* /var/lib/muster /var/cache/dnf/*
: > /etc/dnf/plugins/versionlock.list
"""
SPEC = "Name: {}\nVersion: {}\nRelease: 1\nSummary: s\nLicense: MIT\nBuildArch: noarch\n{}\n%description\n%files\n"


class ElHost:
    def __init__(self, lab):
        self.lab = lab

    def sh(self, script, stdin=None):
        done = self.lab.run("el", ["sh", "-ec", script], input=stdin, timeout=300)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def publish(self, *packages):
        for package in packages:
            build = "cat > /tmp/spec; rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' /tmp/spec"
            self.sh(build, SPEC.format(*package, ""))
        self.sh("createrepo_c --quiet /srv/rpms")

    def publish_slurm(self, *versions):
        for version in versions:
            daemons = ((f"slurm-{name}", version, f"Requires: slurm = {version}") for name in ("slurmd", "slurmdbd"))
            self.publish(("slurm", version), *daemons)

    def call(self, module, request):
        payload = direct.payload(module, json.dumps(request)).decode()
        result = direct.result(PYTHON, 0, self.sh(direct.command(PYTHON), payload), "")
        return json.loads(result["reply"]) if "reply" in result else result["msg"]

    def converge(self, *packages, **more):
        state = RoleState(packages=packages).to_dict()
        return self.call("converge", {"role": "packages", "state": state, "prune": True, **more})

    def installed(self):
        return dict(map(str.split, self.sh("rpm --query --all --queryformat '%{NAME} %{VERSION}\\n'").splitlines()))


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("a lab needs root")
    lab = Lab(tmp_path_factory.mktemp("rpm") / "config.yml")
    try:
        lab.up([LabHost("el"), LabHost("peer")])
        lab.provide(TOOLS)
        host = ElHost(lab)
        host.sh(PREPARE)
        yield host
    finally:
        lab.down()


@pytest.fixture
def host(prepared):
    prepared.sh(RESET)
    return prepared


def slurm(*names, release=""):
    return [Package(name, hold=True, release=release) for name in names]


def test_the_release_that_was_asked_for_is_installed_held_added_to_and_upgraded(host):
    host.publish_slurm("24.11.5", "25.05.1")
    assert "give packages.slurm a repository with 23.11" in host.converge(*slurm("slurm", release="23.11"))
    host.converge(*slurm("slurm", "slurm-slurmd", release="24.11"))
    host.sh("dnf -q -y upgrade")
    assert host.installed() == {"slurm": "24.11.5", "slurm-slurmd": "24.11.5"}

    host.publish_slurm("24.11.7", "25.11.0")
    names = ["slurm", "slurm-slurmd", "slurm-slurmdbd"]
    host.converge(*slurm(*names))
    assert host.installed() == dict.fromkeys(names, "24.11.5")

    host.converge(*slurm(*names), upgrade={"names": names, "version": "25.05", "download": False})
    host.sh("dnf -q -y upgrade")
    assert host.installed() == dict.fromkeys(names, "25.05.1")


def test_a_maintenance_release_is_unpacked_beside_the_installed_one_and_then_installed(host):
    def move(version, download):
        return host.converge(*slurm("slurm"), upgrade={"names": ["slurm"], "version": version, "download": download})

    host.publish_slurm("24.11.5")
    host.converge(*slurm("slurm", release="24.11"))
    assert "a repository with 24.11.10" in move("24.11.10", download=True)
    build = "cat > /tmp/spec; rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' /tmp/spec; createrepo_c -q /srv/rpms"
    with_file = "%install\ninstall -D /etc/hostname %{buildroot}/usr/share/new\n%files\n/usr/share/new"
    host.sh(build, SPEC.format("slurm", "24.11.10", "").replace("%files", with_file))
    assert move("24.11.10", download=True) == ["downloaded Slurm 24.11.10"]
    shutil.copytree(AGENT, host.lab.shared_dir / "agent", dirs_exist_ok=True)
    unpacking = "from agent.packages import Dnf; Dnf().unpack(['slurm'], '24.11.10', '/tmp/new', '/tmp/new')"
    assert host.sh(f'mkdir -p /tmp/new; cd /{SHARED}; python3 -c "{unpacking}"; cat /tmp/new/usr/share/new') == "el\n"
    assert host.installed() == {"slurm": "24.11.5"}
    move("24.11.10", download=False)
    assert host.installed() == {"slurm": "24.11.10"}


def test_a_name_that_a_package_provides_counts_as_installed_and_a_new_package_is_seen(host):
    host.publish(("first", "1"))
    host.converge(Package("first"))
    host.publish(("node-exporter", "1", "Provides: older-name"))
    wanted = Package("first"), Package("older-name", hold=True)
    assert host.converge(*wanted) == ["installed older-name", "held older-name"]
    assert host.converge(*wanted) == []


def test_nothing_is_replaced_or_downgraded_and_slurm_is_not_dragged_along(host):
    long_name = "library-with-a-name-so-long-that-dnf-has-to-break-its-row"
    host.publish_slurm("24.11.5")
    host.publish((long_name, "1"), (long_name, "2"), ("needs-old", "1", f"Requires: {long_name} = 1"))
    host.sh(f"dnf -q -y install slurm {long_name}")
    before = host.installed()
    host.sh("rm /srv/rpms/noarch/slurm-*")
    host.publish(("slurm-ohpc", "25.05.1", "Obsoletes: slurm"))
    assert "as that would remove slurm;" in host.converge(Package("slurm-ohpc"))
    assert f"as that would downgrade {long_name};" in host.converge(Package("needs-old"))
    host.sh("rm /srv/rpms/noarch/slurm-*")
    host.publish_slurm("25.05.1")
    assert "as that would upgrade slurm;" in host.converge(*slurm("slurm", "slurm-slurmdbd"))
    assert host.installed() == before


@pytest.mark.parametrize("binding", ["--add-interface=eth0", "--add-source={peer}/32"])
def test_firewalld_opens_the_port_in_the_zone_that_the_cluster_meets(host, binding):
    def is_open():
        return not host.lab.run("peer", ["timeout", "3", "bash", "-c", f"</dev/tcp/{addresses['el']}/6818"]).returncode

    addresses = host.lab.hosts()
    host.sh("systemctl restart firewalld; firewall-cmd --state")
    host.sh("systemctl is-active listener || systemd-run --unit listener python3 -m http.server -d /media 6818")
    host.sh(f"firewall-cmd --zone=internal {binding.format(peer=addresses['peer'])}")
    host.sh("install /dev/stdin /tmp/firewall", fill("firewall/firewall", peers=[addresses["peer"]], python=PYTHON))
    host.sh("firewall-cmd --add-rich-rule='rule port port=6818 protocol=tcp accept'")
    assert not is_open()
    host.sh(
        "if /tmp/firewall check 6818 any; then exit 1; fi; /tmp/firewall open 6818 any; /tmp/firewall check 6818 any"
    )
    assert is_open()
    host.sh("/tmp/firewall close 6818 any")
    assert not is_open()
