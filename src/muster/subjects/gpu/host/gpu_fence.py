"""Keep jobs off the cards that are not in gres.conf.

Slurm denies a job only the devices that it knows. The others would be open to every job, and would shift the numbers
in CUDA_VISIBLE_DEVICES. So they are denied in the cgroup above all jobs.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import struct
from collections.abc import Collection, Iterable

from ansible_collections.muster.hpc.plugins.module_utils.gpus import Machine

Device = tuple[int, int]
_BPF_CALL = {"x86_64": 321, "aarch64": 280, "riscv64": 280, "ppc64le": 361}
_LOAD, _ATTACH, _DETACH, _OPEN, _DESCRIBE, _QUERY = 5, 8, 9, 13, 15, 16
_DEVICE_PROGRAM, _DEVICE_HOOK, _ALLOW_MULTI, _CHARACTER_DEVICE = 15, 6, 2, 2
_MOST_PROGRAMS = 64
_NAME = b"muster_fence"


def confine_jobs(machine: Machine, usable: Collection[str], node: str) -> None:
    """Also lifts the fence from cards that have become usable."""
    kinds = {file.rstrip("0123456789") for file in usable}
    cards = {
        file: _device(machine.root + file) for file in machine.device_files() if file.rstrip("0123456789") in kinds
    }
    denied = [device for file, device in cards.items() if file not in usable]
    scopes = machine.paths("/sys/fs/cgroup/*.slice/*slurmstepd.scope")
    try:
        for scope in scopes:
            deny_in_v2(machine.root + scope, denied)
        # A Slurm that was built for several slurmd on a host adds the node's name.
        for name in ("slurm", f"slurm_{node}") if machine.paths("/sys/fs/cgroup/devices/devices.deny") else ():
            _deny_in_v1(machine, f"/sys/fs/cgroup/devices/{name}", denied, set(cards.values()).difference(denied))
    except OSError:
        if denied:
            raise


def _device(path: str) -> Device:
    number = os.stat(path).st_rdev
    return os.major(number), os.minor(number)


def _deny_in_v1(machine: Machine, cgroup: str, denied: Collection[Device], allowed: Iterable[Device]) -> None:
    if denied:
        os.makedirs(machine.root + cgroup, exist_ok=True)
    rules = [(f"{cgroup}/devices.deny", device) for device in denied]
    # A denial reaches the cgroups below by itself; lifting one does not.
    for device in allowed:
        rules += [
            (path, device) for below in ("", "/uid_*") for path in machine.paths(f"{cgroup}{below}/devices.allow")
        ]
    for path, (major, minor) in rules:
        with contextlib.suppress(FileNotFoundError), open(machine.root + path, "w") as file:
            file.write(f"c {major}:{minor} rwm")


def _bpf(command: int, layout: str, *fields: object) -> int:
    if os.uname().machine not in _BPF_CALL:
        raise OSError(errno.ENOSYS, f"bpf(2) is not known on {os.uname().machine}")
    request = ctypes.create_string_buffer(struct.pack(f"={layout}", *fields), 128)
    call = ctypes.CDLL(None, use_errno=True).syscall
    result = call(ctypes.c_long(_BPF_CALL[os.uname().machine]), ctypes.c_long(command), request, ctypes.c_long(128))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return int(result)


def _program(denied: Collection[Device]) -> bytes:
    """Gives 0 for these character devices and 1 for all else. An instruction: code, registers, offset, constant."""
    load, mask, skip_unless, assign, leave = 0x61, 0x57, 0x55, 0xB7, 0x95
    code = [(load, 0x12, 0, 0), (mask, 2, 0, 0xFFFF), (load, 0x13, 4, 0), (load, 0x14, 8, 0)]
    for major, minor in denied:
        code += [(skip_unless, 2, 4, _CHARACTER_DEVICE), (skip_unless, 3, 3, major), (skip_unless, 4, 2, minor)]
        code += [(assign, 0, 0, 0), (leave, 0, 0, 0)]
    code += [(assign, 0, 0, 1), (leave, 0, 0, 0)]
    return b"".join(struct.pack("=BBhi", *instruction) for instruction in code)


def _attached(cgroup: int, stack: contextlib.ExitStack) -> list[int]:
    """The fences that are on a cgroup."""
    ids = (ctypes.c_uint32 * _MOST_PROGRAMS)()
    _bpf(_QUERY, "IIIIQI", cgroup, _DEVICE_HOOK, 0, 0, ctypes.addressof(ids), _MOST_PROGRAMS)
    found = []
    for number in filter(None, ids):
        with contextlib.suppress(FileNotFoundError):
            program = _bpf(_OPEN, "I", number)
            stack.callback(os.close, program)
            info = ctypes.create_string_buffer(80)
            _bpf(_DESCRIBE, "IIQ", program, len(info), ctypes.addressof(info))
            found += [program] if info.raw[64:].rstrip(b"\0") == _NAME else []
    return found


def deny_in_v2(folder: str, denied: Collection[Device]) -> None:
    """The new fence goes up before the old ones come down, so jobs that start together never find none."""
    with contextlib.ExitStack() as stack:
        cgroup = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        stack.callback(os.close, cgroup)
        old = _attached(cgroup, stack)
        if denied:
            text = _program(denied)
            code, licence = ctypes.create_string_buffer(text), ctypes.create_string_buffer(b"MIT")
            addresses = ctypes.addressof(code), ctypes.addressof(licence)
            program = _bpf(_LOAD, "IIQQ24x16s", _DEVICE_PROGRAM, len(text) // 8, *addresses, _NAME)
            stack.callback(os.close, program)
            _bpf(_ATTACH, "IIII", cgroup, program, _DEVICE_HOOK, _ALLOW_MULTI)
        for program in old:
            with contextlib.suppress(FileNotFoundError):
                _bpf(_DETACH, "III", cgroup, program, _DEVICE_HOOK)
