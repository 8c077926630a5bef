---
- name: Replace the munge key on every host
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: rotate_key
