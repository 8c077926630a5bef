---
- name: Update and reboot compute nodes, a few at a time
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: maintain
