---
- name: Set a controller up again from an archive
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: restore
