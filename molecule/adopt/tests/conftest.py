from pathlib import Path

import pytest

_SCHEDMDS = Path(__file__).with_name("schedmd_packages.sh")
_USERS = """
getent passwd slurm || { groupadd --gid 778 slurm; useradd --uid 777 --gid slurm slurm; useradd --uid 3003 ada; }
test -x /usr/sbin/slurmd && exit
"""
_INSTALL = """
apt-get update
DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends munge slurmctld slurmd slurm-client
systemctl disable --now slurmctld slurmd
"""


@pytest.fixture(scope="session")
def by_hand(site):
    """Runs a script as root on a host that has Slurm's packages, with ids that Muster would not choose."""
    installed = set()

    def run(host, script, stdin=None):
        if host not in installed:
            installed.add(host)
            run(host, _USERS + (_SCHEDMDS.read_text() if host == "smd" else _INSTALL))
        done = site.lab.run(host, ["sh", "-ec", script], input=stdin, timeout=240)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
