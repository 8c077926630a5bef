---
argument_specs:
  main:
    short_description: Set up name resolution
    description:
      - Keeps a block in /etc/hosts with the declared addresses.
    options:
      names_config:
        description:
          - The key C(addresses) of config.yml.
        type: dict
        default: {}
