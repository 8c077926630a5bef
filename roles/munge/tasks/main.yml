---
- name: Set up munge
  muster.hpc.converge:
    role: munge
    config: "{{ munge_config }}"
    secrets:
      munge: "{{ munge_key }}"
