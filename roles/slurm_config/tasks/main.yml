---
- name: Write Slurm's files
  muster.hpc.converge:
    role: slurm_config
    config: "{{ slurm_config_config }}"
