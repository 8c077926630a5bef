"""The GPUs of this host."""

from __future__ import annotations

import glob
import os
import re
from typing import Any


def _numbered(pattern: str) -> list[str]:
    return sorted(glob.glob(pattern), key=lambda path: int(re.sub(r"\D", "", path)))


def discover() -> list[dict[str, Any]]:
    amd = _numbered("/dev/dri/renderD[0-9]*") if os.path.exists("/dev/kfd") else []
    nvidia = [path for path in _numbered("/dev/nvidia[0-9]*") if path[len("/dev/nvidia") :].isdigit()]
    return [{"vendor": "nvidia", "file": path} for path in nvidia] or [{"vendor": "amd", "file": path} for path in amd]
