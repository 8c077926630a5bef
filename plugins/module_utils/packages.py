"""apt and dnf."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from typing import Any

from . import files
from .process import HostError, attempt, run

_DEBIAN_VERSION = "/etc/debian_version"
_DPKG_JOURNAL = "/var/lib/dpkg/updates"
_VERSION_LOCKS = "/etc/dnf/plugins/versionlock.list"
_APT_ENV = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_MODE": "l"}
_APT = ("apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=600", "-o", "Dpkg::Options::=--force-confold")


class Apt:
    def installed(self, names: Iterable[str]) -> dict[str, dict[str, Any]]:
        wanted = sorted(set(names))
        listing = "${Package}\\t${Version}\\t${db:Status-Abbrev}\\n"
        shown = attempt(["dpkg-query", "--show", "--showformat", listing, "--", *wanted]).stdout if wanted else ""
        rows = (line.split("\t") for line in shown.splitlines())
        return {name: {"version": version, "held": state[0] == "h"} for name, version, state in rows if state[1] == "i"}

    def offered(self, name: str) -> str | None:
        found = re.search(r"Candidate: (\d\S*)", attempt(["apt-cache", "policy", "--", name]).stdout)
        return found[1] if found else None

    def _refresh(self) -> None:
        if os.listdir(_DPKG_JOURNAL):
            run(["dpkg", "--configure", "-a"], env=_APT_ENV, doing="finish an interrupted installation")
        # One dead repository must not stop an install that does not need it.
        attempt([*_APT, "update"], env=_APT_ENV)

    def install(self, names: Sequence[str]) -> None:
        self._refresh()
        run([*_APT, "install", "--no-install-recommends", *names], env=_APT_ENV, doing=f"install {', '.join(names)}")

    def upgrade(self) -> None:
        self._refresh()
        run([*_APT, "upgrade", "--with-new-pkgs"], env=_APT_ENV, doing="upgrade the packages")

    def move(self, names: Sequence[str], version: str, download: bool) -> None:
        """Take held packages to another release, which the pin makes the candidate, or only download that."""
        self._refresh()
        for name in names:
            if not re.match(rf"(\d+:)?{re.escape(version)}\b", offered := self.offered(name) or "nothing"):
                raise HostError(f"{name} is offered as {offered}; give packages.slurm a repository with {version}")
        options = ["--no-install-recommends", "--allow-change-held-packages", *(["-d"] if download else [])]
        run([*_APT, "install", *options, *names], env=_APT_ENV, doing=f"get Slurm {version}")
        self.hold(names, True)

    def hold(self, names: Sequence[str], held: bool) -> None:
        selections = "".join(f"{name} {'hold' if held else 'install'}\n" for name in names)
        run(["dpkg", "--set-selections"], selections, doing=f"hold or release {', '.join(names)}")


class Dnf:
    def installed(self, names: Iterable[str]) -> dict[str, dict[str, Any]]:
        wanted = sorted(set(names))
        shown = attempt(["rpm", "--query", "--queryformat", "%{NAME}\\t%{VERSION}\\n", *wanted]).stdout
        locks = files.read_text(_VERSION_LOCKS)
        rows = (line.split("\t") for line in shown.splitlines() if "\t" in line)
        return {
            name: {"version": version, "held": bool(re.search(rf"^{re.escape(name)}-\d+:", locks, re.MULTILINE))}
            for name, version in rows
        }

    def offered(self, name: str) -> str | None:
        query = ["dnf", "-q", "--cacheonly", "repoquery", "--latest-limit=1", "--queryformat", "%{version}", name]
        return next(iter(attempt(query).stdout.split()), None)

    def install(self, names: Sequence[str]) -> None:
        # A *-release package brings the repository that the others come from.
        sources = [name for name in names if name.endswith("-release")]
        for batch in filter(None, (sources, [name for name in names if name not in sources])):
            run(["dnf", "-q", "-y", "install", *batch], doing=f"install {', '.join(batch)}")

    def upgrade(self) -> None:
        run(["dnf", "-q", "-y", "upgrade"], doing="upgrade the packages")

    def move(self, names: Sequence[str], version: str, download: bool) -> None:
        install = ["dnf", "-q", "-y", "--disableplugin=versionlock", "install", *(f"{n}-{version}.*" for n in names)]
        run([*install, *(["--downloadonly"] if download else [])], doing=f"get Slurm {version}")
        for held in () if download else (False, True):
            self.hold(names, held)

    def hold(self, names: Sequence[str], held: bool) -> None:
        run(["dnf", "-q", "versionlock", "add" if held else "delete", *names])


def manager() -> Apt | Dnf:
    return Apt() if os.path.exists(_DEBIAN_VERSION) else Dnf()
