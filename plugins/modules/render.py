#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: render
short_description: Check or render a site's file
description:
  - Checks the file that the variable C(config) names, and can write the files that follow from it alone.
  - This is an action plugin, and runs on the control node.
author: The Muster contributors
options:
  out:
    description: The folder in which each cluster gets one of its own. Left out, nothing is written.
    type: path
  slurm_version:
    description: The release of Slurm. Left out, the file's, else 24.11.
    type: str
"""

EXAMPLES = """
- name: Check or render a site's file
  muster.hpc.render:
    out: rendered
"""

RETURN = """
files:
  description: The paths of the rendered files.
  returned: success
  type: list
"""
