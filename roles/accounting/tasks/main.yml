---
- name: Set up slurmdbd and its database
  muster.hpc.converge:
    role: accounting
    config: "{{ accounting_config }}"
