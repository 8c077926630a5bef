---
argument_specs:
  main:
    short_description: Install the autoscaler on a controller
    description:
      - Installs the service that starts and deletes the VMs of cloud queues, and Slurm's resume and suspend programs.
    options:
      cloud_config:
        description: The cluster's config.yml, from which the VMs are set up too.
        type: dict
        default: {}
      cloud_munge_key:
        description: The cluster's munge key, in base64. The site playbook takes it from the controller.
        type: str
        default: ""
      cloud_ssh_seed:
        description: 32 random bytes in base64, from which the key for logging in to VMs is derived.
        type: str
        default: ""
