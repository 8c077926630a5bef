---
argument_specs:
  main:
    short_description: Install packages
    description:
      - Sets up the repository and the proxy, and installs packages. In the site playbook it installs those of every role, in one go.
    options:
      packages_config:
        description: The key C(packages) of config.yml.
        type: dict
        default: {}
