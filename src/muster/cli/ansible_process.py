"""Start ansible-playbook with this copy of the collection, and otherwise with the admin's own settings."""

import os
import subprocess
import sys
from pathlib import Path
from typing import IO

from muster.cli.options import Target
from muster.paths import collection_root, collections_path
from muster.run.tether import die_with_parent

_DEFAULTS = {"ANSIBLE_FORKS": "50", "ANSIBLE_LOCALHOST_WARNING": "0", "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0"}
_CONFIG_FILES = ("ansible.cfg", "~/.ansible.cfg", "/etc/ansible/ansible.cfg")
_USUAL_COLLECTIONS = ("~/.ansible/collections", "/usr/share/ansible/collections")


def start(name: str, target: Target, limit: str | None, variables: Path, output: IO[str]) -> "subprocess.Popen[bytes]":
    argv = [sys.executable, "-P", "-m", "ansible", "playbook", f"muster.hpc.{name}", "-e", f"@{variables}"]
    argv += [f"--inventory={inventory}" for inventory in inventories(target, limit)]
    if limit:
        argv.append(f"--limit={limit}")
    if target.verbose > 1:
        argv.append("-" + "v" * (target.verbose - 1))
    fixed = {
        "ANSIBLE_COLLECTIONS_PATH": os.pathsep.join(collection_folders()),
        "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED": "1",
    }
    env = {**_DEFAULTS, **os.environ, **fixed}
    return subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env, preexec_fn=die_with_parent
    )


def inventories(target: Target, limit: str | None) -> list[str]:
    """--limit needs Muster's inventory. Naming one hides the admin's default inventory, so that is named too."""
    given = target.inventories or []
    if not limit:
        return given
    admins = given or [path for path in _setting("DEFAULT_HOST_LIST") if os.path.exists(path)]
    return [*admins, str(collection_root() / "inventories/muster.yml")]


def collection_folders() -> list[str]:
    """This copy goes first, so that no other shadows it. The admin's follow, for inventory and callback plugins."""
    own = str(collections_path())
    if given := os.environ.get("ANSIBLE_COLLECTIONS_PATH"):
        return [own, given]
    return [own, *(_setting("COLLECTIONS_PATHS") if _may_have_moved_collections() else _USUAL_COLLECTIONS)]


def _may_have_moved_collections() -> bool:
    """A quick look, since asking Ansible takes a quarter of a second."""
    if "ANSIBLE_CONFIG" in os.environ or "ANSIBLE_HOME" in os.environ:
        return True
    files = [Path(os.path.expanduser(name)) for name in _CONFIG_FILES]
    texts = [file.read_bytes() for file in files if os.path.isfile(file) and os.access(file, os.R_OK)]
    return any(b"collections_path" in text or b"\nhome" in text for text in texts)


def _setting(name: str) -> list[str]:
    # Asked in a process of its own: importing Ansible's settings freezes them, and makes temporary folders.
    script = f"from ansible import constants; print(*constants.{name}, sep='\\n')"
    asked = subprocess.run(
        [sys.executable, "-P", "-c", script], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    # If the settings are broken, ansible-playbook is about to say how.
    return asked.stdout.splitlines()
