---
argument_specs:
  main:
    short_description: Open the cluster's ports
    description:
      - Opens the cluster's ports in ufw or firewalld, if one of them is on.
      - It never turns one on.
    options:
      firewall_config:
        description:
          - The key C(firewall) of config.yml, and the keys that set ports.
        type: dict
        default: {}
