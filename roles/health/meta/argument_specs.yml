---
argument_specs:
  main:
    short_description: Install the node's health check
    description:
      - Installs C(muster-health).
      - slurmd runs it only once slurm.conf names it, which the site playbook does.
    options:
      health_config:
        description:
          - The keys C(health) and C(storage) of config.yml.
        type: dict
        default: {health: {}}
