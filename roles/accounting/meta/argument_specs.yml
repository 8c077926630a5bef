---
argument_specs:
  main:
    short_description: Set up slurmdbd and its database
    description:
      - Installs and starts slurmdbd, and MariaDB unless the database is elsewhere.
      - The host needs munge and Slurm's user first.
      - Only the site playbook makes accounts, users and QOS.
    options:
      accounting_config:
        description:
          - The keys C(name), C(accounting) and C(packages) of config.yml.
          - C(accounting.database.password) is required.
        type: dict
        default: {accounting: {}}
