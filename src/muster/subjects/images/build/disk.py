"""A tree as a disk that boots by BIOS and by UEFI, put together with no loop device and no mount."""

import math
import os
from collections.abc import Mapping
from pathlib import Path

from muster.lab import machine
from muster.subjects.images.build.journal import Journal

_MIB, _SECTOR = 2**20, 512
_BIOS_AT, _EFI_AT, _ROOT_AT = 1 * _MIB, 2 * _MIB, 66 * _MIB
_SPARE = 1024 * _MIB
_MODULES = "part_gpt ext2 search search_label linux normal configfile boot gzio"
MAKE_LOADERS = f"""
cd /boot/grub
echo 'search --no-floppy --label --set=root muster-root; configfile /boot/grub/grub.cfg' | tr ';' '\\n' >/run/early.cfg
grub-mkimage --format i386-pc --config /run/early.cfg --prefix /boot/grub --output core.img biosdisk {_MODULES}
grub-mkimage --format x86_64-efi --config /run/early.cfg --prefix /boot/grub --output core.efi all_video {_MODULES}
"""
"""Runs inside the image, so that the boot loaders come from the image's own GRUB."""
_PARTITIONS = f"""\
label: gpt
start={_BIOS_AT // _SECTOR}, size={(_EFI_AT - _BIOS_AT) // _SECTOR}, type=21686148-6449-6E6F-744E-656564454649
start={_EFI_AT // _SECTOR}, size={(_ROOT_AT - _EFI_AT) // _SECTOR}, type=uefi
start={_ROOT_AT // _SECTOR}, size={{root}}, type=linux
"""
_BOOT_CODE = 440
_CORE_POINTER, _REST_POINTER = 0x5C, 0x1F4
"""Where GRUB's first sector has the address of its second, and that one the address of the rest."""
_OPTIONS = {"qcow2": ("-O", "qcow2"), "vhd": ("-O", "vpc", "-o", "subformat=fixed,force_size=on")}


def make(log: Journal, tree: Path, work: Path, targets: Mapping[str, Path]) -> None:
    """Its size is a whole number of MiB, as a gallery demands. The root file system comes last, so that it can grow."""
    used = int(machine.run(["du", "--summarize", "--block-size=1M", tree]).split()[0]) * _MIB
    root_size = math.ceil((used * 6 // 5 + _SPARE) / _MIB) * _MIB
    raw, efi = work / "disk.raw", work / "efi.raw"
    raw.touch()
    os.truncate(raw, _ROOT_AT + root_size + _MIB)
    machine.run(["sfdisk", "--quiet", raw], stdin=_PARTITIONS.format(root=root_size // _SECTOR))
    ext4 = "mke2fs", "-q", "-F", "-t", "ext4", "-L", "muster-root", "-E", f"offset={_ROOT_AT},nodiscard"
    log.run([*ext4, "-d", tree, raw, f"{root_size // 1024}k"])
    log.run(["mkfs.vfat", "-C", "-F", "32", efi, str((_ROOT_AT - _EFI_AT) // 1024)])
    log.run(["mmd", "-i", efi, "::EFI", "::EFI/BOOT"])
    log.run(["mcopy", "-i", efi, tree / "boot/grub/core.efi", "::EFI/BOOT/BOOTX64.EFI"])
    first = bytearray((tree / "usr/lib/grub/i386-pc/boot.img").read_bytes()[:_BOOT_CODE])
    core = bytearray((tree / "boot/grub/core.img").read_bytes())
    first[_CORE_POINTER : _CORE_POINTER + 8] = (_BIOS_AT // _SECTOR).to_bytes(8, "little")
    core[_REST_POINTER : _REST_POINTER + 8] = (_BIOS_AT // _SECTOR + 1).to_bytes(8, "little")
    with raw.open("r+b") as file:
        for offset, data in ((0, first), (_BIOS_AT, core), (_EFI_AT, efi.read_bytes())):
            file.seek(offset)
            file.write(data)
    for form, target in targets.items():
        log.run(["qemu-img", "convert", "-f", "raw", *_OPTIONS[form], raw, target])
