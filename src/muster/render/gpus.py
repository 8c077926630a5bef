"""A node's GPUs, as Slurm's generic resources."""

from muster.config.sections.gpu import Gpus
from muster.config.sections.nodes import NodeGroup
from muster.render.facts import Facts, Hardware
from muster.slurm.hostlist import fold
from muster.slurm.model import Pairs


def gpu_resources(group: NodeGroup, hardware: Hardware | None, facts: Facts) -> tuple[list[str], list[Pairs]]:
    """The entries of the node's Gres option, and its gres.conf lines."""
    declared = group.gpus or Gpus()
    found = hardware.gpus if hardware else ()
    count = len(found) if declared.count is None else declared.count
    if not count:
        return [], []
    vendor = declared.vendor or (found[0].vendor if found else "nvidia")
    usual = [f"/dev/nvidia{n}" if vendor == "nvidia" else f"/dev/dri/renderD{128 + n}" for n in range(count)]
    files = [gpu.file for gpu in found[:count]] if len(found) >= count else usual
    kind = (("Type", declared.type),) if declared.type else ()
    line = (("Name", "gpu"), *kind, ("File", fold(files)), ("Flags", f"{vendor}_gpu_env"))
    return [":".join(["gpu", *(value for _, value in kind), str(count)])], [line]
