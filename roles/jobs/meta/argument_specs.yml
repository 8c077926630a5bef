---
argument_specs:
  main:
    short_description: Set up the scripts around jobs
    description:
      - Installs the prolog, epilog, task prolog, job_submit.lua and job_container.conf that slurm.conf names.
    options:
      jobs_config:
        description: The keys of config.yml for jobs, such as C(environment) and C(prolog), or the whole file.
        type: dict
        default: {}
