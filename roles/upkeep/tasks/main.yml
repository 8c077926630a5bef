---
- name: Install chrony and logrotate where they are lacking
  muster.hpc.converge:
    role: upkeep
