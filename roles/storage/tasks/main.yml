---
- name: Mount shared file systems
  muster.hpc.converge:
    role: storage
    config: "{{ storage_config }}"
