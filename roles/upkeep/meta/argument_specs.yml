---
argument_specs:
  main:
    short_description: Install chrony and logrotate where they are lacking
    description:
      - Installs chrony on a host that has no time service, and logrotate on one that lacks it.
      - It runs only within the site playbook, whose plan names those hosts.
    options: {}
