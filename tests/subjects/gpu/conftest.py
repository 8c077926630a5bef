"""A host's /dev, /proc and /sys in a folder, with stand-ins for the vendors' programs."""

import shlex

import pytest
from ansible_collections.muster.hpc.plugins.module_utils import process

QUERY = "--query-gpu=pci.bus_id,name,mig.mode.current --format=csv,noheader"


class Tree:
    def __init__(self, folder):
        self.folder, self.root = folder, str(folder)
        self.replies, self.rows = {}, []
        # Two sockets of four cores. As on most Intel servers, the second threads come after all the first ones.
        for cpu in range(16):
            self.write(f"sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id", cpu % 8 // 4)

    def write(self, path, text=""):
        file = self.folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(f"{text}\n".encode("latin-1"))
        return file

    def answer(self, program, arguments, output, status=0):
        self.replies.setdefault(program, {})[arguments] = output, status
        cases = "".join(
            f"{shlex.quote(given)}) printf '%s\\n' {shlex.quote(text)}; exit {code};;\n"
            for given, (text, code) in self.replies[program].items()
        )
        self.write(f"bin/{program}", f'#!/bin/sh\ncase "$*" in\n{cases}esac\nexit 2').chmod(0o755)

    def pci(self, bus, socket):
        self.write(f"sys/bus/pci/devices/{bus}/local_cpulist", ("0-3,8-11", "4-7,12-15", "0-15")[socket])
        self.write(f"sys/bus/pci/devices/{bus}/config", "\xde\x10")

    def nvidia(self, bus, minor, model, socket=0, mig="[N/A]", tool=True):
        self.pci(bus, socket)
        self.write(f"dev/nvidia{minor}")
        information = f"Model: \t\t {model}\nIRQ:   \t\t 61\nBus Location: \t {bus}\nDevice Minor: \t {minor}"
        self.write(f"proc/driver/nvidia/gpus/{bus}/information", f"{information}\nGPU Excluded:\t No")
        self.rows.append(f"0000{bus.upper()}, {model}, {mig}")
        if tool:
            self.list_cards("\n".join(self.rows))
            self.compute("")

    def list_cards(self, output, status=0):
        self.answer("nvidia-smi", QUERY, output, status)

    def compute(self, rows):
        self.answer("nvidia-smi", "--query-compute-apps=gpu_bus_id,pid --format=csv,noheader", rows)

    def amd(self, node, bus_number, minor, socket=0, product_name=None):
        bus, nodes = f"0000:{bus_number:02x}:00.0", "sys/class/kfd/kfd/topology/nodes"
        self.pci(bus, socket)
        self.write("dev/kfd")
        self.write(f"dev/dri/renderD{minor}")
        self.write(f"{nodes}/0/properties", "cpu_cores_count 16\nsimd_count 0\ndrm_render_minor 0")
        figures = (
            f"cpu_cores_count 0\nsimd_count 416\nlocation_id {bus_number << 8}\ndomain 0\ndrm_render_minor {minor}"
        )
        self.write(f"{nodes}/{node}/properties", figures)
        self.write(f"{nodes}/{node}/gpu_id", 5000 + node)
        if product_name:
            self.write(f"sys/bus/pci/devices/{bus}/product_name", product_name)


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setattr(process, "_PATH", str(tmp_path / "bin"))
    return Tree(tmp_path)
