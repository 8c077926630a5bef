"""Which hosts wait for another GPU driver."""

from typing import NamedTuple

from muster.plan.situation import Situation
from muster.render.gpu_driver import PROGRAM, driver_packages, is_in_kernel
from muster.render.resources import Command


class DriverSwap(NamedTuple):
    hosts: tuple[str, ...]
    packages: tuple[str, ...]
    command: Command
    """For a host with no job, once the gpu role is converged. The new driver is in use after a reboot."""


def driver_swaps(situation: Situation) -> tuple[DriverSwap, ...]:
    """The hosts that run a driver, and lack some of the packages that the file names."""
    waiting: dict[tuple[str, ...], list[str]] = {}
    for hosts in situation.host_classes:
        group, view = hosts.host.group, hosts.view
        gpus = group.gpus if group else None
        if gpus and view.hardware.gpus and not is_in_kernel(gpus):
            packages = driver_packages(gpus, hosts.host.distribution)
            if any(name not in view.reply["packages"] for name in packages):
                waiting.setdefault(packages, []).extend(hosts.names)
    command = Command("swap the GPU driver", check=(PROGRAM, "installed"), run=(PROGRAM, "swap"))
    return tuple(DriverSwap(tuple(names), packages, command) for packages, names in waiting.items())
