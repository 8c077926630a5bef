---
argument_specs:
  main:
    short_description: Install chrony and logrotate where they are lacking
    description:
      - Only for the site playbook, whose plan says which hosts lack them.
    options: {}
