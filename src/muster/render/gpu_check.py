"""muster-gpu-check, on the nodes that have GPUs."""

from collections.abc import Iterator

from muster.paths import collection_root
from muster.render import layout
from muster.render.facts import Host
from muster.render.gpus import slurm_cards
from muster.render.resources import File
from muster.render.templates import fill
from muster.site.job_options import checks_gpus

PROGRAM = "/usr/local/sbin/muster-gpu-check"
"""With no arguments it changes nothing: it prints what is wrong with the node's GPUs, and exits 1 if anything is."""
_LIBRARY = "/usr/local/lib/muster/gpu"
_MODULES = ("gpu_check", "gpu_fence", "gpus", "process")


def is_installed(host: Host) -> bool:
    return bool(host.group and slurm_cards(host.group, host.hardware) and checks_gpus(host.cluster))


def withholds_cards(host: Host) -> bool:
    return bool(host.group and host.hardware and len(slurm_cards(host.group, host.hardware)) < len(host.hardware.gpus))


def check_files(host: Host) -> Iterator[File]:
    for name in _MODULES:
        yield File(f"{_LIBRARY}/check/{name}.py", (collection_root() / f"plugins/module_utils/{name}.py").read_bytes())
    text = fill(
        "gpu/check",
        library=_LIBRARY,
        slurm_conf=f"{'/run/slurm/conf' if host.configless else layout.config_dir(host.cluster)}/slurm.conf",
        scontrol=f"{layout.prefix(host.cluster)}/bin/scontrol",
        node=host.name if host.name in host.facts.hostnames else None,
    )
    yield File(PROGRAM, text, 0o755)
