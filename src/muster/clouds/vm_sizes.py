"""What an Azure VM size has inside."""

from functools import cache
from pathlib import Path

from muster.site.model import VmSize


def _size(line: str) -> VmSize:
    name, cpus, threads, memory, fabric, family, arch, gpus = line.split("\t")
    count, vendor, model = ("0", "", "") if gpus == "-" else gpus.split(":")
    return VmSize(
        f"Standard_{name}",
        int(cpus),
        int(threads),
        int(memory),
        fabric == "ib",
        family,
        arch,
        int(count),
        "amd" if vendor == "amd" else "nvidia",
        model or None,
    )


@cache
def known_sizes() -> dict[str, VmSize]:
    """By lower-case name, as Azure ignores case."""
    lines = Path(__file__).with_name("vm_sizes.tsv").read_text().splitlines()
    sizes = (_size(line) for line in lines if not line.startswith("#"))
    return {size.name.lower(): size for size in sizes}
