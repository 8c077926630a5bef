"""The Linux systems that Muster knows."""

from muster.platforms.debian import DEBIAN_12, DEBIAN_13, UBUNTU_24
from muster.platforms.el import EL_9
from muster.platforms.platform import Platform

PLATFORMS = (DEBIAN_12, DEBIAN_13, UBUNTU_24, EL_9)


def find_platform(os_id: str, version_id: str) -> Platform | None:
    """The newest row that is no newer than the host. Rolling releases have no version, and take the newest."""
    major = version_id.partition(".")[0]
    rows = [row for row in PLATFORMS if os_id in row.ids and (not major.isdigit() or row.release <= int(major))]
    return rows[-1] if rows else None
