---
argument_specs:
  main:
    short_description: Set up a GPU node
    description:
      - Installs the GPU driver and the check before jobs, and denies the GPUs to everything outside jobs.
    options:
      gpu_config:
        description: The keys C(gpu) and C(nodes) of config.yml, or the whole file.
        type: dict
        default: {}
