"""The GPU driver. An apply installs it only where none is loaded; a swap waits for maintenance."""

from shlex import join

from muster.config.sections.gpu import Driver, Gpus
from muster.render.facts import Host
from muster.render.resources import Command, File, Package, RoleState
from muster.render.templates import fill
from muster.site.distributions import DISTRIBUTIONS, Distribution
from muster.site.model import Cluster

PROGRAM = "/usr/local/lib/muster/gpu/driver"
_FROM_VENDOR = {"nvidia": ("cuda-drivers",), "amd": ("amdgpu-dkms",)}
_FROM_DISTRIBUTION = {
    ("debian", "nvidia"): ("nvidia-kernel-dkms", "nvidia-smi", "libcuda1", "nvidia-persistenced"),
    ("ubuntu", "nvidia"): ("nvidia-headless-570-server", "nvidia-utils-570-server"),
    ("debian", "amd"): ("firmware-amd-graphics", "rocm-smi"),
    ("ubuntu", "amd"): ("linux-firmware", "rocm-smi"),
    ("rhel", "amd"): ("linux-firmware", "rocm-smi"),
}


def driver_packages(gpus: Gpus, distribution: Distribution) -> tuple[str, ...]:
    """Empty if no driver is asked for, or if the distribution has none."""
    driver, vendor = gpus.driver, gpus.vendor or "nvidia"
    if driver is None:
        return ()
    usual = _FROM_VENDOR[vendor] if driver.repository else _FROM_DISTRIBUTION.get((distribution.ids[0], vendor), ())
    return driver.packages or usual


def watched_packages(cluster: Cluster) -> set[str]:
    """What hosts must report on, though no role lists it."""
    described = [group.gpus for group in cluster.config.nodes if group.gpus]
    return {name for gpus in described for row in DISTRIBUTIONS for name in driver_packages(gpus, row)}


def is_in_kernel(gpus: Gpus) -> bool:
    """Linux has AMD's driver, so the distribution's packages add only firmware and tools."""
    return gpus.vendor == "amd" and gpus.driver == Driver()


def _sources(host: Host, driver: Driver) -> tuple[File, ...]:
    if not (repository := driver.repository):
        return ()
    manager = host.distribution.manager
    key = "/etc/apt/keyrings/muster-gpu.asc" if manager == "apt" else "/etc/pki/rpm-gpg/muster-gpu.asc"
    path = "/etc/apt/sources.list.d/muster-gpu.sources" if manager == "apt" else "/etc/yum.repos.d/muster-gpu.repo"
    text = fill(f"packages/{manager}-source", repository=repository, key=repository.key and key)
    keys = [File(key, host.cluster.assets[repository.key])] if repository.key else []
    # dnf wants a name of its own for each repository.
    return *keys, File(path, text.replace("muster-slurm", "muster-gpu"), 0o600 if "@" in repository.url else 0o644)


def driver_state(host: Host) -> RoleState:
    gpus = host.group.gpus if host.group else None
    if not gpus or not gpus.driver or not (names := driver_packages(gpus, host.distribution)):
        return RoleState()
    if is_in_kernel(gpus):
        return RoleState(packages=tuple(map(Package, names)))
    script = fill("gpu/driver", manager=host.distribution.manager, vendor=gpus.vendor, packages=join(names))
    return RoleState(
        sources=_sources(host, gpus.driver),
        files=(File(PROGRAM, script, 0o755),),
        commands=(Command("install the GPU driver", (PROGRAM, "check"), (PROGRAM, "install"), (PROGRAM, "release")),),
    )
