---
- name: Show what the site is doing
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: status
    _muster_hosts: muster_controller
