---
- name: Build the images that are out of date
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: images
