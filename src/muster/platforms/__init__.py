"""The Linux systems that Muster knows."""

from collections.abc import Sequence

from muster.platforms.debian import DEBIAN_12, DEBIAN_13, DEBIAN_14, UBUNTU_22, UBUNTU_24
from muster.platforms.el import EL_8, EL_9, EL_10
from muster.platforms.platform import Platform

PLATFORMS = (DEBIAN_12, DEBIAN_13, DEBIAN_14, UBUNTU_22, UBUNTU_24, EL_8, EL_9, EL_10)
_NEAREST_ID = {"fedora": "rhel"}
_UNRELEASED = {"forky": "14"}
"""Debian testing has only a name."""


def known_platform(os_id: str, version_id: str) -> Platform | None:
    """The row that was written for this very release."""
    version_id = _UNRELEASED.get(version_id, version_id)
    rows = (row for row in PLATFORMS if os_id in row.ids and str(row.release) == version_id.partition(".")[0])
    # Ubuntu has two releases a year.
    return next((row for row in rows if "." not in row.name or row.name.endswith(version_id)), None)


def find_platform(os_id: str, version_id: str, like: Sequence[str] = ()) -> Platform | None:
    """The nearest row; `like` is ID_LIKE. Rolling releases have no version, and take the newest."""
    major = _UNRELEASED.get(version_id, version_id).partition(".")[0]
    for name in (os_id, *like):
        rows = [row for row in PLATFORMS if _NEAREST_ID.get(name, name) in row.ids]
        if rows and major.isdigit() and os_id in rows[0].ids:
            return min(rows, key=lambda row: abs(row.release - int(major)))
        if rows:
            # A derived system may count its releases in its own way.
            return next((row for row in rows if str(row.release) == major), rows[-1])
    return None
