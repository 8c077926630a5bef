"""The parts of the lock-out that a lab host cannot show: real drivers' names, and another distribution's PAM files."""

import re
import subprocess
from fnmatch import fnmatchcase

import pytest

from muster.render.facts import Facts, Host
from muster.site.load import load
from muster.subjects.gpu.resources import ROLE

DRIVERS = ["mem", "tty", "misc", "input", "infiniband_verbs", "usb_device", "ptp"]
DRIVERS += ["nvme", "nvme-generic", "ndctl", "dax", "dimmctl", "kvm"]  # These start as a GPU's driver does.
NVIDIA = ["nvidia", "nvidiactl", "nvidia-frontend", "nvidia-uvm", "nvidia-caps", "nvidia-modeset", "nvidia-nvswitch"]
EL9 = {
    "sshd": "#%PAM-1.0\naccount    required     pam_nologin.so\naccount    include      password-auth\n",
    "crond": "account    include    system-auth\n",
    "auth": "account sufficient pam_localuser.so\n-session optional pam_systemd.so\nsession required pam_unix.so\n",
}


def files(node, gpus="2"):
    text = (
        f"name: c\ncontroller: c\nnodes: [{{names: [c, g], gpus: {gpus}}}]\nqueues: [{{name: q, nodes: [c, g]}}]\n"
        "gpu: {lock_outside_jobs: true}"
    )
    cluster = load(text.encode()).clusters[0]
    state = ROLE.state(Host(cluster, Facts(), cluster.kinds(node), group=cluster.nodes[node]))
    return {file.path: file.data.decode() for file in state.files}


@pytest.mark.parametrize(("vendor", "denied"), [("nvidia", NVIDIA), ("amd", ["drm", "kfd"])])
def test_every_driver_but_the_gpus_stays_allowed(vendor, denied):
    lock = files("g", f"{{count: 2, vendor: {vendor}}}")["/etc/systemd/system/user-.slice.d/10-muster-gpu.conf"]
    patterns = re.findall(r"DeviceAllow=char-(\S+)", lock)
    assert [name for name in (*DRIVERS, *denied) if not any(fnmatchcase(name, each) for each in patterns)] == denied


def test_a_login_host_adopts_nobody():
    assert "pam_slurm_adopt" not in files("c")["/usr/local/lib/muster/gpu/pam"]


def test_pam_lines_go_before_those_that_could_skip_them_and_leave_no_trace(tmp_path):
    for name, text in EL9.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "password-auth").symlink_to("auth")
    script = files("g")["/usr/local/lib/muster/gpu/pam"].replace("/etc/pam.d", str(tmp_path))
    script = script.replace("/usr/sbin/sshd -T", "echo usepam yes")

    def pam(action):
        return subprocess.run(["sh", "-c", script, "pam", action]).returncode

    assert [pam("check"), pam("add"), pam("add"), pam("check")] == [1, 0, 0, 0]
    modules = {name: re.findall(r"pam_\w+", (tmp_path / name).read_text()) for name in EL9}
    assert modules["sshd"] == ["pam_exec", "pam_slurm_adopt", "pam_nologin"]
    assert modules["auth"] == ["pam_localuser", "pam_succeed_if", "pam_exec", "pam_systemd", "pam_unix"]
    assert pam("remove") == 0
    assert {name: (tmp_path / name).read_text() for name in EL9} == EL9
    assert (tmp_path / "password-auth").is_symlink()
