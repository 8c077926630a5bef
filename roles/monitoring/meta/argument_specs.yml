---
argument_specs:
  main:
    short_description: Set up exporters and Prometheus
    description:
      - Installs the node exporter, the queue metrics on a controller and, where asked, Prometheus.
    options:
      monitoring_config:
        description:
          - The key C(monitoring) of config.yml.
        type: dict
        default: {monitoring: {}}
