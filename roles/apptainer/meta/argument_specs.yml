---
argument_specs:
  main:
    short_description: Set up Apptainer
    description:
      - Installs Apptainer, also as C(singularity), with the site's binds, environment and GPU support.
    options:
      apptainer_config:
        description:
          - The key C(containers) of config.yml.
          - Its C(images) and C(install.file) need the site playbook.
        type: dict
        default: {containers: {}}
