"""Put the Ansible collection where Ansible finds it: inside the wheel, or linked for an editable install."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

COLLECTION = "ansible_collections/muster/hpc"
PARTS = ("MANIFEST.json", "galaxy.yml", "inventories", "meta", "playbooks", "plugins", "roles", "templates")


class CollectionHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        parts = [part for part in PARTS if (root / part).exists()]
        if version != "editable":
            build_data["force_include"].update({part: f"{COLLECTION}/{part}" for part in parts})
            return
        # One link per part: a link to the whole checkout would contain itself.
        linked = root / ".collections" / COLLECTION
        linked.mkdir(parents=True, exist_ok=True)
        for part in parts:
            # Another environment may be using the link just now.
            if not (linked / part).is_symlink():
                (linked / part).symlink_to(f"../../../../{part}")
