---
argument_specs:
  main:
    short_description: Provide the named container images
    description:
      - Pulls the images under C(containers.images) on the controller, points each name at its version, and removes old versions.
      - It runs only within the site playbook.
    options: {}
