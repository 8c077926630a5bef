"""Each cloud's driver. One is imported only when it is asked for, as the controller has only the SDKs in use."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from muster.clouds.protocol import Backend, CloudError


def connect(backend: str, settings: Mapping[str, Any], state: Path) -> Backend:
    """It makes no request. `state` is a folder in which the backend may keep files and locks between calls."""
    if backend == "azure":
        from muster.clouds.azure.api import driver as azure

        return azure.connect(settings, state)
    if backend == "cyclecloud":
        from muster.clouds.cyclecloud.api import driver as cyclecloud

        return cyclecloud.connect(settings, state)
    raise CloudError(f"there is no backend {backend}")
