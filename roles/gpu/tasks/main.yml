---
- name: Set up a GPU node
  muster.hpc.converge:
    role: gpu
    config: "{{ gpu_config }}"
