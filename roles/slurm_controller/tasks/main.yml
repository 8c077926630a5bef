---
- name: Set up slurmctld
  muster.hpc.converge:
    role: slurm_controller
    config: "{{ slurm_controller_config }}"
