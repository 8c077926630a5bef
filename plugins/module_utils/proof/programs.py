"""Whether the programs and plugins that Slurm's settings name are on this host, and can run."""

from __future__ import annotations

import glob
import os
from typing import Any

from ..process import HostError, attempt
from ..slurm import Slurm

_SHEBANG_BYTES = 256


def check(
    slurm: Slurm, programs: list[list[str]], plugins: list[list[str]], plugin_dir: str, lenient: bool
) -> list[dict[str, Any]]:
    """A program is its setting, path and user; a plugin is its setting and name. `lenient` makes failures warnings."""
    folders = plugin_dir.split(":") if plugin_dir else _plugin_folders(slurm.prefix)
    problems = [
        *(f"{setting} names {path}, which {why}" for setting, path, user in programs if (why := _unfit(path, user))),
        *(f"{setting} needs the plugin {why}" for setting, name in plugins if (why := _unloadable(name, folders))),
    ]
    if problems and not lenient:
        raise HostError(f"{'; '.join(problems)}. Mend the setting, or bring the file with files: or a package")
    return [{"warning": problem} for problem in problems]


def _unfit(pattern: str, user: str) -> str:
    for path in glob.glob(pattern) if any(sign in pattern for sign in "*?[") else [pattern]:
        if not os.path.isfile(path):
            return "is not a file" if os.path.exists(path) else "does not exist"
        if attempt(["runuser", "--user", user, "--", "test", "-x", path]).returncode:
            return f"{user} cannot execute"
        with open(path, "rb") as file:
            first = file.readline(_SHEBANG_BYTES).decode(errors="replace").rstrip("\n")
        interpreter = first[2:].strip(" \t").split(" ")[0]
        if first.startswith("#!") and not os.path.exists(interpreter):
            return (
                "has Windows line ends" if first.endswith("\r") else f"starts with {interpreter}, and that is missing"
            )
    return ""


def _plugin_folders(prefix: str) -> list[str]:
    """Slurm has no command that tells its default without a controller."""
    patterns = (f"{prefix}/lib*/slurm*/auth_*.so", f"{prefix}/lib/*/slurm*/auth_*.so")
    return sorted({os.path.dirname(path) for pattern in patterns for path in glob.glob(pattern)})


def _unloadable(name: str, folders: list[str]) -> str:
    file = f"{name.replace('/', '_')}.so"
    path = next(filter(os.path.exists, (f"{folder}/{file}" for folder in folders)), None)
    if path is None:
        return f"{name}, and there is no {file} in {' or '.join(folders)}" if folders else ""
    missing = [line.split()[0] for line in attempt(["ldd", path]).stdout.splitlines() if "=> not found" in line]
    return f"{name}, which lacks {', '.join(missing)}" if missing else ""
