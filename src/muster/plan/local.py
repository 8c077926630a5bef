"""What code on the control node is given when a run calls it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from muster.config.secrets import Secret
from muster.plan.options import Options
from muster.site.model import Cluster


@dataclass(frozen=True)
class LocalContext:
    cluster: Cluster
    """Under --lab, with the lab's addresses, URLs and credentials."""
    config_path: Path
    options: Options
    reveal: Callable[[Secret], str]
    progress: Callable[[str], None]
    subject_state: Mapping[str, Any] = field(default_factory=dict)
    """What subjects keep in the controller's state; empty while the controller is not known."""

    def path_of(self, name: str) -> Path:
        """Of a file or folder that config.yml names."""
        return self.config_path.parent / Path(name).expanduser()
