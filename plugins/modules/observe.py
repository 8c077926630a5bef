#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: observe
short_description: Look at a host
description:
  - Reads the system, hardware, files, packages, users and units of a host, and the live cluster on a controller.
  - The action plugin of the same name builds the request, so a task passes none.
author: The Muster contributors
options:
  request:
    description: The work, as JSON text.
    type: str
"""

EXAMPLES = """
- name: Look at a host
  muster.hpc.observe:
"""

RETURN = """
reply:
  description: The outcome, as JSON text.
  returned: success
  type: str
"""

from ..module_utils.entry import serve
from ..module_utils.observation import observe

if __name__ == "__main__":
    serve(observe, read_only=True)
