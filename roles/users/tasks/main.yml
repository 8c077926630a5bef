---
- name: Set up users and groups
  muster.hpc.converge:
    role: users
    config: "{{ users_config }}"
