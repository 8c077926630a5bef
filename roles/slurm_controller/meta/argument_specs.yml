---
argument_specs:
  main:
    short_description: Set up slurmctld
    description:
      - Installs slurmctld with its unit and folders. Starting it is left to the site playbook, or to the admin.
    options:
      slurm_controller_config:
        description: The content of a config.yml that names this host. Left out, the host is a cluster of its own.
        type: dict
        default: {}
