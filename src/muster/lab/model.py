"""What a lab host is: its name, its address and its device nodes."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from muster.errors import InputError, MusterError

GATEWAY = "198.18.0.1"
PREFIX_LENGTH = 16
_HOSTS_PER_BLOCK = 250
_ADDRESS_COUNT = 255 * _HOSTS_PER_BLOCK

_NVIDIA_MAJOR = 195
# Linux keeps these majors for local use, so no driver of the machine answers on them.
_UVM_MAJOR, _KFD_MAJOR, _RENDER_MAJOR = 120, 121, 122
_MAX_GPUS = 128
GPU_DEVICE_PATTERNS = ("nvidia*", "kfd", "dri/renderD*")


@dataclass(frozen=True)
class LabHost:
    name: str
    gpus: int = 0
    gpu_vendor: str = "nvidia"

    def __post_init__(self) -> None:
        if not is_host_name(self.name):
            raise InputError(f"{self.name!r} cannot name a lab host: use up to 64 letters, digits, '.', '_' and '-'")
        if not 0 <= self.gpus <= _MAX_GPUS:
            raise InputError(f"lab host {self.name} cannot have {self.gpus} GPUs: use 0 to {_MAX_GPUS}")
        if self.gpu_vendor not in ("nvidia", "amd"):
            raise InputError(f"lab host {self.name} cannot have GPUs by {self.gpu_vendor!r}: use nvidia or amd")


def is_host_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}", name) is not None


def gpu_devices(host: LabHost) -> dict[str, tuple[int, int]]:
    """The major and minor of each stand-in device node, by its path under /dev."""
    if not host.gpus:
        return {}
    if host.gpu_vendor == "amd":
        cards = {f"dri/renderD{minor}": (_RENDER_MAJOR, minor) for minor in range(128, 128 + host.gpus)}
        return {**cards, "kfd": (_KFD_MAJOR, 0)}
    cards = {f"nvidia{minor}": (_NVIDIA_MAJOR, minor) for minor in range(host.gpus)}
    return {**cards, "nvidiactl": (_NVIDIA_MAJOR, 255), "nvidia-uvm": (_UVM_MAJOR, 0)}


def next_address(issued: int, taken: Collection[str]) -> tuple[str, int]:
    """A free address and the new count of those issued. One comes round again only after all others have."""
    for count in range(issued, issued + _ADDRESS_COUNT):
        block, offset = divmod(count % _ADDRESS_COUNT, _HOSTS_PER_BLOCK)
        if (address := f"198.18.{block + 1}.{offset + 1}") not in taken:
            return address, count + 1
    raise MusterError("the lab has no free address; remove some of its hosts")
