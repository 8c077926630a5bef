---
- name: Install Slurm's commands
  muster.hpc.converge:
    role: slurm_login
    config: "{{ slurm_login_config }}"
