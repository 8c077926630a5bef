---
argument_specs:
  main:
    short_description: Write Slurm's files
    description:
      - Writes slurm.conf, gres.conf, cgroup.conf and topology.conf.
      - On its own it tells no daemon and looks for no job, so change a live cluster with the site playbook.
    options:
      slurm_config_config:
        description:
          - A whole config.yml that names this host.
          - Left out, the host is a cluster of its own.
        type: dict
        default: {}
