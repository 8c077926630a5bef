---
- name: Archive what each cluster cannot be rebuilt without
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: backup
