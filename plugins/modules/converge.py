#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: converge
short_description: Put one role's resources in place
description:
  - Sets up users, packages, directories, files and units, and undoes those that the role no longer has.
  - The action plugin of the same name builds the request, so a task passes none.
author: The Muster contributors
options:
  request:
    description: The work, as JSON text.
    type: str
    required: true
"""

EXAMPLES = """
- name: Put one role's resources in place
  muster.hpc.converge:
    role: munge
"""

RETURN = """
reply:
  description: The outcome, as JSON text.
  returned: success
  type: str
"""

from ..module_utils.convergence import converge
from ..module_utils.entry import serve

if __name__ == "__main__":
    serve(converge)
