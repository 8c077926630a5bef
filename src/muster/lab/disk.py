"""A host's file system: a writable layer over a shared image, and what makes it this host."""

import os
import stat
from pathlib import Path

from muster.errors import MusterError
from muster.lab import kernel, machine, own_tree
from muster.lab.images import os_of_tree
from muster.lab.model import GPU_DEVICE_PATTERNS, LabHost, gpu_devices

REPOSITORY = "var/lib/muster-lab/packages"
SHARED = "var/lib/muster-lab/shared"
"""One and the same folder on every host of a lab."""

_SSHD_CONFIG = """\
AuthorizedKeysFile /etc/ssh/lab_authorized_keys .ssh/authorized_keys
HostKey /etc/ssh/ssh_host_ed25519_key
MaxSessions 200
MaxStartups 200
"""
# Every login comes from the gateway, so a few that PAM refuses would otherwise lock everybody out.
_SSHD_CONFIG_FROM_9_8 = "PerSourcePenalties no\n"
# Once sshd answers, any user can log in and gets a session.
_SSHD_ORDER = "[Unit]\nAfter=systemd-user-sessions.service systemd-logind.service\n"
# On cgroup v1 nothing tells a host's systemd that a user's manager has gone, and the next login waits two minutes.
_KEEP_USER_MANAGERS = "[Login]\nUserStopDelaySec=infinity\n"
# For the same reason a reboot would wait as long.
_QUICK_STOP = "TimeoutStopSec=2\n"
# They would act on the machine's kernel or disk, want a console, or take apt's lock at a random moment.
_MASKED_UNITS = (
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "console-getty.service",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "getty.target",
    "proc-sys-fs-binfmt_misc.automount",
    "sys-kernel-config.mount",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journald-audit.socket",
)


def mount(folder: Path, rootfs: Path) -> Path:
    """Mount the host's tree on `folder`/root, unless it is there."""
    root, upper, work = folder / "root", folder / "upper", folder / "work"
    if os.path.ismount(root):
        return root
    # `volatile` skips every sync, and marks the work folder as unfit for a second mount.
    machine.remove_tree(work)
    for path in (root, upper, work):
        machine.make_folder(path)
    lower = "".join(f"\\{letter}" if letter in ",:\\" else letter for letter in str(rootfs))
    try:
        kernel.mount("overlay", root, "overlay", 0, f"lowerdir={lower},upperdir={upper},workdir={work},volatile")
    except OSError as error:
        raise MusterError(
            f"cannot mount {root} over {rootfs}: {os.strerror(error.errno or 0)}; "
            "a lab needs Linux 5.10 or later with overlayfs, and /var/lib on a local file system"
        ) from error
    return root


def personalise(root: Path, name: str, authorized_key: str, supplied: bool = False) -> None:
    """`supplied` is whether the tree is the admin's."""
    has_penalties = any(root.glob("usr/lib*/openssh/sshd-session"))
    sshd_settings = _SSHD_CONFIG + (_SSHD_CONFIG_FROM_9_8 if has_penalties else "")
    if supplied:
        own_tree.fit(root, sshd_settings)
    sources = "etc/apt/sources.list.d/muster-lab.list" if supplied else "etc/apt/sources.list"
    files = {
        "etc/hostname": f"{name}\n",
        "etc/hosts": f"127.0.0.1\tlocalhost\n127.0.1.1\t{name}\n::1\tlocalhost ip6-localhost ip6-loopback\n",
        "etc/resolv.conf": "",
        "etc/machine-id": f"{os.urandom(16).hex()}\n",
        "etc/apt/apt.conf.d/50muster-lab": 'Acquire::Languages "none";\n',
        "etc/default/locale": "LANG=C.UTF-8\n",
        "etc/locale.conf": "LANG=C.UTF-8\n",
        "etc/ssh/lab_authorized_keys": authorized_key,
        "etc/ssh/sshd_config.d/00-muster-lab.conf": sshd_settings,
        "etc/systemd/logind.conf.d/muster-lab.conf": _KEEP_USER_MANAGERS,
        "etc/systemd/system/user@.service.d/muster-lab.conf": f"[Service]\n{_QUICK_STOP}",
        "etc/systemd/system/session-.scope.d/muster-lab.conf": f"[Scope]\n{_QUICK_STOP}",
        "etc/systemd/system/ssh.service.d/muster-lab.conf": _SSHD_ORDER,
        "etc/systemd/system/sshd.service.d/muster-lab.conf": _SSHD_ORDER,
    }
    # The lab's packages are Debian's, and would break another system.
    if not supplied or os_of_tree(root):
        files[sources] = f"deb [trusted=yes] file:/{REPOSITORY} ./\n"
    for path, text in files.items():
        machine.write_file(root / path, text)
    machine.make_folder(root / REPOSITORY)
    for unit in _MASKED_UNITS:
        machine.link(root / "etc/systemd/system" / unit, "/dev/null")
    for inherited in (*root.glob("etc/ssh/ssh_host_*"), root / "var/lib/dbus/machine-id"):
        inherited.unlink(missing_ok=True)
    machine.make_ssh_key(root / "etc/ssh/ssh_host_ed25519_key")


def make_device(path: Path, major: int, minor: int) -> None:
    machine.make_folder(path.parent)
    os.mknod(path, stat.S_IFCHR, os.makedev(major, minor))
    path.chmod(0o666)


def set_gpus(dev: Path, host: LabHost) -> None:
    """Make the stand-in device nodes under a host's /dev those that it should have."""
    wanted = {dev / name: numbers for name, numbers in gpu_devices(host).items()}
    present = {path for pattern in GPU_DEVICE_PATTERNS for path in dev.glob(pattern) if path.is_char_device()}
    for path in present - wanted.keys():
        path.unlink()
    for path in wanted.keys() - present:
        make_device(path, *wanted[path])
