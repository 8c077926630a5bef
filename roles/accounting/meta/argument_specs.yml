---
argument_specs:
  main:
    short_description: Set up slurmdbd and its database
    description:
      - Installs and starts slurmdbd, and MariaDB unless the database is elsewhere. It needs munge and Slurm's user.
      - Accounts, users and QOS are made by the site playbook.
    options:
      accounting_config:
        description: The keys C(name), C(accounting) and C(packages) of config.yml, with C(accounting.database.password).
        type: dict
        default:
          accounting: {}
