---
argument_specs:
  main:
    short_description: Provide the named container images
    description:
      - Pulls images on the controller, points each name at its version, and removes old versions.
      - It works only from a plan of the site playbook.
    options: {}
