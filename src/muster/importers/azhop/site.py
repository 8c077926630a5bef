"""az-hop's mounts, users and CycleCloud server."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from muster.config.types import Section
from muster.importers.azhop.source import Source
from muster.importers.result import given
from muster.subjects.users.config import GroupSection, UserSection

SLURM_ID = 11100
_MUNGE_ID = 11101
_GENERATOR_SETTINGS = {
    "slurm.user": {"uid": SLURM_ID, "gid": SLURM_ID},
    "munge.user": {"uid": _MUNGE_ID, "gid": _MUNGE_ID},
    "slurm.dampen_memory": 8,
    "slurm.use_pcpu": False,
}
"""What az-hop tells cyclecloud-slurm of every array, and so what a new one needs too."""
_EVERYONE = 5000
_MOUNT_OPTIONS = "rw,hard,rsize=262144,wsize=262144,vers=3,tcp,_netdev"
_NETWORK_ID = re.compile(r".*/resourceGroups/([^/]+)/.*/virtualNetworks/([^/]+)/?", re.IGNORECASE)


def storage(source: Source) -> Iterator[dict[str, str]]:
    for name in source.keys("mounts"):
        path = ("mounts", name)
        if source.text(*path, "type").lower() not in ("", "anf", "existing"):
            source.remark(path, "check its server and options, which az-hop worked out when it was deployed")
        is_default = "anf_home_opts" in source.raw(*path, "options") and "anf_home_opts" not in source.variables
        options = "" if is_default else source.text(*path, "options").replace(" ", "")
        yield {
            "path": source.required(*path, "mountpoint"),
            "server": source.required(*path, "server"),
            "export": "/" + source.required(*path, "export").lstrip("/"),
            "options": options or _MOUNT_OPTIONS,
        }


def _fits(section: type[Section], values: dict[str, Any]) -> bool:
    try:
        section.model_validate(values)
    except ValidationError:
        return False
    return True


def accounts(source: Source) -> dict[str, Any]:
    groups, users = {}, []
    for path in source.entries("usergroups"):
        group = given({"name": source.required(*path, "name"), "gid": source.number(*path, "gid")})
        if _fits(GroupSection, group):
            groups[group.get("gid", group["name"])] = group
        else:
            source.remark(path, f"{group['name']} is not carried over; it cannot be a local group")
    for path in source.entries("users"):
        gids = [source.number(*entry) for entry in source.entries(*path, "groups")]
        if unknown := [str(gid) for gid in gids if gid not in groups]:
            source.remark((*path, "groups"), f"not carried over: {', '.join(unknown)}")
        source.handled(*path, "groups")
        user = {
            "name": source.required(*path, "name"),
            "uid": source.number(*path, "uid"),
            "groups": [groups[gid]["name"] for gid in dict.fromkeys((_EVERYONE, *gids)) if gid in groups],
            "shell": source.text(*path, "shell"),
        }
        if _fits(UserSection, given(user)):
            users.append(given(user))
        else:
            source.remark(path, f"{user['name']} is not carried over; it cannot be a local user")
    if users and source.text("authentication", "user_auth").lower() != "local":
        source.remark(("users",), "these become local accounts; remove them if the hosts stay in the domain")
    return {"users": users, "groups": list(groups.values())}


def _stated(source: Source, key: str) -> str:
    """From the file, else from --set, else a placeholder."""
    return source.text(key) or source.filled((key,), f"{{{{{key}}}}}")


def cyclecloud(source: Source, runs_slurm: bool) -> dict[str, Any]:
    network = ("network", "vnet")
    existing = _NETWORK_ID.fullmatch(source.text(*network, "id"))
    place = (
        existing.groups()
        if existing
        else (_stated(source, "resource_group"), source.text(*network, "name") or "hpcvnet")
    )
    server = source.text("cyclecloud", "name") or "ccportal"
    source.remark(("cyclecloud",), "check that the url reaches CycleCloud from here, and export CC_PASSWORD")
    return given(
        {
            "url": f"https://{server}/{source.text('cyclecloud', 'web_server_path').strip('/') or 'cyclecloud'}",
            "user": source.text("admin_user") or "hpcadmin",
            "password": {"env": "CC_PASSWORD"},
            "region": _stated(source, "location"),
            "subnet": "/".join((*place, source.text(*network, "subnets", "compute", "name") or "compute")),
            "scheduler": "existing" if runs_slurm else None,
            "configuration": _GENERATOR_SETTINGS if runs_slurm else None,
        }
    )
