"""From what a host shows to gres.conf."""

import json
from dataclasses import asdict

import pytest
from ansible_collections.muster.hpc.plugins.module_utils.gpus import discover

from muster.render.devices import Gpu, type_name
from muster.render.facts import Facts, Hardware
from muster.schedulers.managed.render.slurm import slurm_config
from muster.schedulers.managed.render.slurm_files import slurm_files
from muster.site.load import load

A100 = "NVIDIA A100-SXM4-40GB"


def rendered(tree, group=""):
    hardware = Hardware(2, 4, 2, 64000, tuple(map(Gpu.from_dict, discover(tree.root))))
    assert Hardware.from_dict(json.loads(json.dumps(asdict(hardware)))) == hardware
    text = f"name: c\ncontroller: c\nnodes: [{{names: n, {group}}}]\nqueues: [{{name: q, nodes: n}}]"
    config = slurm_config(load(text.encode()).clusters[0], Facts(hardware={"n": hardware}))
    lines = slurm_files(config)["gres.conf"].splitlines()[1:]
    return config.nodes["n"].get("Gres"), [line.removeprefix("NodeName=n ") for line in lines]


def test_a_host_without_gpus_needs_no_declaration_and_runs_no_program(tree):
    tree.write("bin/nvidia-smi", f"#!/bin/sh\n: > {tree.root}/ran").chmod(0o755)
    assert rendered(tree) == ("", [])
    assert not (tree.folder / "ran").exists()


@pytest.mark.parametrize("tool", [True, False], ids=["nvidia-smi", "procfs"])
def test_affinity_in_threads_becomes_core_indexes_and_files_are_listed_without_nvml(tree, tool):
    for minor in range(4):
        tree.nvidia(f"0000:{0x3B + minor:02x}:00.0", minor, A100, socket=minor // 2, tool=tool)
    assert rendered(tree) == (
        "gpu:a100:4",
        [
            "Name=gpu Type=a100 File=/dev/nvidia[0-1] Cores=0-3 Flags=nvidia_gpu_env",
            "Name=gpu Type=a100 File=/dev/nvidia[2-3] Cores=4-7 Flags=nvidia_gpu_env",
        ],
    )


@pytest.mark.parametrize(("socket", "group"), [(2, ""), (1, "sockets: 1"), (1, "cores_per_socket: 2"), (1, "cpus: 8")])
def test_cores_are_left_out_where_they_say_nothing_or_could_be_out_of_range(tree, socket, group):
    tree.nvidia("0000:3b:00.0", 0, A100, socket)
    assert rendered(tree, group)[1] == ["Name=gpu Type=a100 File=/dev/nvidia0 Flags=nvidia_gpu_env"]


def test_usable_counts_as_nvidia_smi_does_even_where_minors_differ(tree):
    tree.nvidia("0000:07:00.0", 2, A100, socket=2)
    tree.nvidia("0000:0f:00.0", 0, A100, socket=2)
    assert rendered(tree, "gpus: {usable: 0, shares: 4, type: big}") == (
        "gpu:big:1,shard:4",
        ["Name=gpu Type=big File=/dev/nvidia2 Flags=nvidia_gpu_env", "Name=shard Count=4"],
    )


def test_one_node_may_mix_types(tree):
    tree.nvidia("0000:07:00.0", 0, "Tesla T4")
    tree.nvidia("0000:0f:00.0", 1, "NVIDIA GeForce RTX 2080 Ti")
    assert rendered(tree)[0] == "gpu:t4:1,gpu:rtx_2080_ti:1"


def test_a_card_that_fell_off_the_bus_is_not_counted(tree):
    tree.nvidia("0000:07:00.0", 0, A100)
    tree.nvidia("0000:0f:00.0", 1, A100)
    tree.list_cards("Unable to determine the device handle for GPU0000:0F:00.0: Unknown Error", 255)
    tree.write("sys/bus/pci/devices/0000:0f:00.0/config", "\xff\xff")
    assert [gpu["file"] for gpu in discover(tree.root)] == ["/dev/nvidia0"]


def test_mig_instances_take_the_place_of_their_card(tree):
    tree.nvidia("0000:07:00.0", 0, A100, socket=2, mig="Disabled")
    tree.nvidia("0000:0f:00.0", 3, A100, socket=2, mig="Enabled")
    listing = (
        f"GPU 0: {A100} (UUID: GPU-aa)\nGPU 1: {A100} (UUID: GPU-bb)\n"
        "  MIG 3g.20gb     Device  0: (UUID: MIG-cc)\n  MIG 1g.5gb+me   Device  1: (UUID: MIG-dd)"
    )
    devices = "".join(
        f"<mig_device>\n<index>{index}</index>\n<gpu_instance_id>{instance}</gpu_instance_id>\n"
        "<compute_instance_id>0</compute_instance_id>\n</mig_device>\n"
        for index, instance in enumerate((2, 9))
    )
    report = (
        '<nvidia_smi_log>\n<gpu id="00000000:07:00.0">\n<mig_devices>None</mig_devices>\n<uuid>GPU-aa</uuid>\n'
        f'<minor_number>0</minor_number>\n</gpu>\n<gpu id="00000000:0F:00.0">\n<mig_devices>\n{devices}</mig_devices>\n'
        "<uuid>GPU-bb</uuid>\n<minor_number>3</minor_number>\n</gpu>\n</nvidia_smi_log>"
    )
    tree.answer("nvidia-smi", "-L", listing)
    tree.answer("nvidia-smi", "-q -x", report)
    minors = "config 1\ngpu3/gi2/access 426\ngpu3/gi2/ci0/access 427\ngpu3/gi9/access 489\ngpu3/gi9/ci0/access 490"
    tree.write("proc/driver/nvidia-caps/mig-minors", minors)
    gres, lines = rendered(tree, "gpus: {count: 2, shares: 4}")
    assert gres == "gpu:a100:1,gpu:3g.20gb:1,gpu:1g.5gb_me:1,shard:4"
    assert lines[-1] == "Name=shard Count=4 File=/dev/nvidia0"
    cap = "/dev/nvidia-caps/nvidia-cap"
    assert lines[1] == f"Name=gpu Type=3g.20gb MultipleFiles=/dev/nvidia3,{cap}426,{cap}427 Flags=nvidia_gpu_env"


def test_amd_cards_come_from_sysfs_and_rocm_smi_and_other_render_nodes_do_not(tree):
    tree.amd(2, 0xC3, 130, socket=1)
    tree.amd(1, 0x23, 129, product_name="AMD Instinct MI210")
    tree.write("dev/dri/renderD128")
    cards = {"card1": {"Card series": "Arcturus GL-XL [AMD Instinct MI100]", "PCI Bus": "0000:C3:00.0"}}
    tree.answer("rocm-smi", "--showproductname --showbus --json", f"WARNING: a card is asleep\n{json.dumps(cards)}")
    assert rendered(tree) == (
        "gpu:mi210:1,gpu:mi100:1",
        [
            "Name=gpu Type=mi210 File=/dev/dri/renderD129 Cores=0-3 Flags=amd_gpu_env",
            "Name=gpu Type=mi100 File=/dev/dri/renderD130 Cores=4-7 Flags=amd_gpu_env",
        ],
    )


def test_bare_device_nodes_are_cards_with_no_type(tree):
    for name in ("nvidia10", "nvidia2", "nvidiactl", "nvidia-uvm"):
        tree.write(f"dev/{name}")
    assert rendered(tree) == ("gpu:2", ["Name=gpu File=/dev/nvidia[2,10] Flags=nvidia_gpu_env"])


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("Tesla V100-PCIE-32GB", "v100"),
        ("NVIDIA GH200 480GB", "gh200"),
        ("NVIDIA L40S", "l40s"),
        ("NVIDIA RTX A6000", "rtx_a6000"),
        ("NVIDIA RTX 6000 Ada Generation", "rtx_6000_ada"),
        ("AMD Instinct MI300X OAM", "mi300x"),
        ("Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]", "rx_6800"),
        ("", ""),
    ],
)
def test_type_names(model, name):
    assert type_name(model) == name
