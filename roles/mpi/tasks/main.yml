---
- name: Install PMIx for Slurm
  muster.hpc.converge:
    role: mpi
    config: "{{ mpi_config }}"
