---
argument_specs:
  main:
    short_description: Install packages
    description:
      - Sets up the repository and the proxy, and installs packages.
      - In the site playbook it installs every role's packages at once.
    options:
      packages_config:
        description:
          - The key C(packages) of config.yml.
        type: dict
        default: {}
