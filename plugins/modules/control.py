#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: control
short_description: Carry a plan out on the controller
description:
  - Takes the lock, runs Slurm's commands, restarts slurmctld, verifies the cluster and saves the state.
  - The action plugin of the same name builds the request, so a task passes none.
author: The Muster contributors
options:
  stage:
    description: The stage's number in this round.
    type: int
  request:
    description: The work, as JSON text.
    type: str
"""

EXAMPLES = """
- name: Carry a plan out on the controller
  muster.hpc.control:
    stage: 0
"""

RETURN = """
reply:
  description: The outcome, as JSON text.
  returned: success
  type: str
"""

from ..module_utils.entry import serve
from ..module_utils.operations import operate

if __name__ == "__main__":
    serve(operate)
