---
argument_specs:
  main:
    short_description: Install Slurm's commands
    description:
      - Installs Slurm's commands, and holds their packages against upgrades.
    options:
      slurm_login_config:
        description:
          - A whole config.yml that names this host.
          - Left out, the host is a cluster of its own.
        type: dict
        default: {}
