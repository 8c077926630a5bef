---
argument_specs:
  main:
    short_description: Set up a GPU node
    description:
      - Installs the check before jobs and, where asked, the GPU driver and the lock that denies GPUs outside jobs.
    options:
      gpu_config:
        description:
          - The keys C(gpu) and C(nodes) of config.yml.
        type: dict
        default: {}
