---
argument_specs:
  main:
    short_description: Set up munge
    description:
      - Installs munge with the cluster's key, and restarts it when the key changes.
    options:
      munge_config:
        description:
          - The key C(packages) of config.yml.
        type: dict
        default: {}
      munge_key:
        description:
          - The key, 32 to 1024 bytes, in base64.
          - Required outside the site playbook, which makes its own.
        type: str
        default: ""
