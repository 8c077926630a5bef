"""Start ansible-playbook with this copy of the collection, and otherwise with the admin's own settings."""

import os
import subprocess
from pathlib import Path
from typing import IO

from muster import ansible_adapter
from muster.cli.options import Target
from muster.paths import collection_root, collections_path
from muster.run.parent_death import die_with_parent

_DEFAULTS = {"ANSIBLE_FORKS": "50", "ANSIBLE_LOCALHOST_WARNING": "0", "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0"}


def start(name: str, target: Target, limit: str | None, variables: Path, output: IO[str]) -> "subprocess.Popen[bytes]":
    # This copy goes first, so that no other shadows it. The admin's follow, for inventory and callback plugins.
    argv = [*ansible_adapter.playbook_command(str(collections_path())), f"muster.hpc.{name}", "-e", f"@{variables}"]
    argv += [f"--inventory={inventory}" for inventory in inventories(target, limit)]
    if limit:
        argv.append(f"--limit={limit}")
    if target.verbose > 1:
        argv.append("-" + "v" * (target.verbose - 1))
    env = {**_DEFAULTS, **os.environ, "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1"}
    return subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, preexec_fn=die_with_parent
    )


def inventories(target: Target, limit: str | None) -> list[str]:
    """--limit needs Muster's inventory. Naming one hides the admin's default inventory, so that is named too."""
    given = target.inventories or []
    if not limit:
        return given
    admins = given or [path for path in ansible_adapter.path_setting("DEFAULT_HOST_LIST") if os.path.exists(path)]
    return [*admins, str(collection_root() / "inventories/muster.yml")]
