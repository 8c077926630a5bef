#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = """
module: begin
short_description: Start a run
description:
  - Loads the file that the variable C(config) names. The playbooks begin with it.
  - This is an action plugin, and runs on the control node.
author: The Muster contributors
options:
  list_hosts:
    description: Give the site's hosts for M(ansible.builtin.add_host), before the play that runs on them.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Start a run
  muster.hpc.begin:
    list_hosts: true
"""

RETURN = """
hosts:
  description: Each host with its groups and connection variables.
  returned: with O(list_hosts)
  type: list
outside:
  description: The controllers that C(--limit) leaves out, which the run has to observe all the same.
  returned: without O(list_hosts)
  type: list
"""
