---
argument_specs:
  main:
    short_description: Install the autoscaler on a controller
    description:
      - Installs the service that starts and deletes the VMs of cloud queues, and Slurm's resume and suspend programs.
      - It makes no node array or scale set.
    options:
      cloud_config:
        description:
          - A whole config.yml that has cloud queues and names this host as controller.
        type: dict
        default: {}
      cloud_munge_key:
        description:
          - The cluster's munge key, in base64.
          - Required outside the site playbook.
        type: str
        default: ""
      cloud_ssh_seed:
        description:
          - 32 random bytes in base64, from which the key for logging in to VMs is derived.
          - Required outside the site playbook.
        type: str
        default: ""
