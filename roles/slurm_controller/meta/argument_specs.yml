---
argument_specs:
  main:
    short_description: Set up slurmctld
    description:
      - Installs slurmctld with its unit and folders.
      - The site playbook starts it; after this role alone, start it yourself.
    options:
      slurm_controller_config:
        description:
          - A whole config.yml that names this host.
          - Left out, the host is a cluster of its own.
        type: dict
        default: {}
