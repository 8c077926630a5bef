---
- name: Set up name resolution
  muster.hpc.converge:
    role: names
    config: "{{ names_config }}"
