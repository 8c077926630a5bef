---
argument_specs:
  main:
    short_description: Set up slurmd
    description:
      - Installs slurmd with its unit. Starting it is left to the site playbook, or to the admin.
    options:
      slurm_node_config:
        description: The content of a config.yml that names this host. Left out, the host is a cluster of its own.
        type: dict
        default: {}
