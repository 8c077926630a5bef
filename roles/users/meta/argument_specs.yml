---
argument_specs:
  main:
    short_description: Set up users and groups
    description:
      - Makes the declared users and groups, and Slurm's own user.
      - A user who is no longer declared is locked.
    options:
      users_config:
        description:
          - The keys C(users) and C(groups) of config.yml.
        type: dict
        default: {}
