---
- name: Install packages
  muster.hpc.converge:
    role: packages
    config: "{{ packages_config }}"
