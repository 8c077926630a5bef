---
argument_specs:
  main:
    short_description: Install PMIx for Slurm
    description:
      - Installs PMIx, through which srun starts MPI programs.
    options:
      mpi_config:
        description:
          - The key C(mpi) of config.yml.
        type: dict
        default: {mpi: true}
