---
argument_specs:
  main:
    short_description: Set up the scripts around jobs
    description:
      - Installs the prolog, epilog, task prolog, job_submit.lua and job_container.conf.
      - They take effect only once slurm.conf names them, which the site playbook does.
    options:
      jobs_config:
        description:
          - The keys of config.yml for jobs, such as C(environment) and C(prolog).
        type: dict
        default: {}
