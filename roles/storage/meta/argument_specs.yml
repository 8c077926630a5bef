---
argument_specs:
  main:
    short_description: Mount shared file systems
    description:
      - Mounts each share, now and at every boot before slurmd, but never over data.
      - A share that is no longer declared is unmounted.
    options:
      storage_config:
        description:
          - The key C(storage) of config.yml.
        type: dict
        default: {}
