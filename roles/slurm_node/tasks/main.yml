---
- name: Set up slurmd
  muster.hpc.converge:
    role: slurm_node
    config: "{{ slurm_node_config }}"
