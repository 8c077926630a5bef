---
argument_specs:
  main:
    short_description: Set up slurmd
    description:
      - Installs slurmd with its unit.
      - The site playbook starts it; after this role alone, start it yourself.
    options:
      slurm_node_config:
        description:
          - A whole config.yml that names this host.
          - Left out, the host is a cluster of its own.
        type: dict
        default: {}
