---
argument_specs:
  main:
    short_description: Set up exporters and Prometheus
    description:
      - Installs the node exporter, the queues' metrics on a controller, and Prometheus where that is asked for.
    options:
      monitoring_config:
        description: The key C(monitoring) of config.yml.
        type: dict
        default: {}
