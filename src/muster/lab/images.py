"""The root file system of each operating system, built once and shared by all labs."""

from dataclasses import dataclass
from pathlib import Path

from muster.errors import InputError
from muster.lab import machine
from muster.lab.machine import Progress

CACHE = Path("/var/cache/muster/lab")
SUITES = {"debian-12": "bookworm", "debian-13": "trixie", "debian-14": "forky"}
DEFAULT_OS = "debian-12"
# Raise this with any change to what `build` makes. Running labs keep the folder that they booted from.
RECIPE = 2

# Testing's systemd does not boot on cgroup v1, which the machine may have.
_SYSTEMD_FROM = {"debian-14": "trixie"}

_PACKAGES = "systemd systemd-sysv libpam-systemd dbus openssh-server python3 python3-apt sudo iproute2 procps cron"
# Every installed system has these, but from Debian 14 on nothing above depends on them.
_PACKAGES += " passwd openssh-client"
# Debian's installer and most servers have this, and Muster holds a daemon's clients back with it.
_PACKAGES += " nftables"
_DPKG_OPTIONS = (
    "force-unsafe-io",
    "path-exclude=/usr/share/man/*",
    "path-include=/usr/share/man/man[1-9]",
    "path-exclude=/usr/share/locale/*",
    "path-exclude=/usr/share/info/*",
)
# Each holds something of the machine that built the image, or something that no two hosts may share.
_LEFTOVERS = ("etc/ssh/ssh_host_*", "etc/apt/apt.conf.d/99mmdebstrap", "etc/apt/preferences", "var/lib/dbus/machine-id")


@dataclass(frozen=True)
class Image:
    os: str

    def __post_init__(self) -> None:
        if self.os not in SUITES:
            raise InputError(f"the lab has no operating system {self.os!r}; choose {' or '.join(SUITES)}")

    @property
    def folder(self) -> Path:
        return CACHE / f"{self.os}.{RECIPE}"

    @property
    def rootfs(self) -> Path:
        return self.folder / "rootfs"

    def apt_source(self) -> str:
        components = "main contrib non-free non-free-firmware"
        suites = filter(None, (SUITES[self.os], _SYSTEMD_FROM.get(self.os)))
        archive = f"deb [signed-by={machine.KEYRING}] {machine.debian_mirror()}"
        return "".join(f"{archive} {suite} {components}\n" for suite in suites)

    def apt_preferences(self) -> str:
        if not (suite := _SYSTEMD_FROM.get(self.os)):
            return ""
        pins = {"src:systemd": 1001, "*": 100}
        return "\n".join(f"Package: {name}\nPin: release n={suite}\nPin-Priority: {pins[name]}\n" for name in pins)

    def build(self, progress: Progress) -> None:
        """Build the tree unless it exists. It gets its name only when it is whole."""
        if self.rootfs.exists():
            return
        machine.install_missing(machine.PACKAGES_TO_BUILD, progress)
        machine.make_folder(self.folder)
        with machine.locked(self.folder, waiting=lambda: progress(f"Waiting for another lab to build {self.os}")):
            if self.rootfs.exists():
                return
            progress(f"Building the {self.os} image (first time only)")
            staging = self.folder / "staging"
            machine.remove_tree(staging)
            self._bootstrap(staging).rename(self.rootfs)
            machine.remove_tree(staging)

    def _bootstrap(self, staging: Path) -> Path:
        tree = staging / "rootfs"
        pins = machine.write_file(staging / "preferences", self.apt_preferences())
        machine.run_isolated(
            [
                "mmdebstrap",
                "--mode=root",
                "--variant=apt",
                f"--include={_PACKAGES}",
                f"--aptopt={machine.write_file(staging / 'apt.conf', machine.apt_network_settings(), 0o600)}",
                *(f"--dpkgopt={option}" for option in _DPKG_OPTIONS),
                # Saves installing Perl only to merge /usr. Debian 13 is born merged.
                *(["--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr"] if self.os == "debian-12" else []),
                f'--setup-hook=cp {pins} "$1/etc/apt/preferences"',
                # With a key in place, openssh-server does not spend seconds on an RSA key that nobody uses.
                '--essential-hook=mkdir -p "$1/etc/ssh" && touch "$1/etc/ssh/ssh_host_rsa_key"',
                SUITES[self.os],
                tree,
                machine.write_file(staging / "sources.list", self.apt_source(), 0o600),
            ]
        )
        for pattern in (*_LEFTOVERS, "etc/apt/sources.list.d/*"):
            for path in tree.glob(pattern):
                path.unlink()
        return tree


def os_of_tree(rootfs: Path) -> str | None:
    """Which of the lab's systems it is. Ubuntu's debian_version names a suite too, so os-release decides."""
    release = rootfs / "usr/lib/os-release"
    lines = release.read_text(errors="replace").split() if release.exists() else []
    found = (system for system, suite in SUITES.items() if {"ID=debian", f"VERSION_CODENAME={suite}"} <= set(lines))
    return next(found, None)
