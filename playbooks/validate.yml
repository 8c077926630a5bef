---
- name: Check the site's file
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Load the file
      muster.hpc.render:
        slurm_version: "{{ muster_slurm_version | default('') }}"
