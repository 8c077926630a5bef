#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: converge
short_description: Put one role's resources in place
description:
  - Sets up users, packages, directories, files and units, and undoes those that the role no longer has.
author: The Muster contributors
options:
  role:
    description: The role whose resources to put in place.
    type: str
  config:
    description: Any part of a config.yml. Used outside Muster's own playbooks, where there is no plan.
    type: dict
  secrets:
    description: The secrets that the role needs, by name and in base64. Used where there is no plan.
    type: dict
  request:
    description: The work, as JSON text. The action plugin builds it, so a task passes none.
    type: str
"""

EXAMPLES = """
- name: Set up users and groups
  muster.hpc.converge:
    role: users
    config: {users: [{name: ada, uid: 2001}]}
"""

RETURN = """
reply:
  description: The outcome, as JSON text.
  returned: success
  type: str
"""

from ..module_utils.entry import serve
from ..module_utils.proof.converge import converge

if __name__ == "__main__":
    serve(converge)
