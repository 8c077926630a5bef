#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: call
short_description: Carry out a stage on the control node
description:
  - Calls a cloud, or builds an image, as M(muster.hpc.plan) has planned.
  - This is an action plugin, and runs on the control node.
author: The Muster contributors
options:
  stage:
    description: The stage's number in this round.
    type: int
    required: true
"""

EXAMPLES = """
- name: Carry out a stage on the control node
  muster.hpc.call:
    stage: 0
"""

RETURN = """
changed:
  description: True unless the stage was called off.
  returned: success
  type: bool
"""
