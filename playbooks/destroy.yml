---
- name: Remove what Muster made in the cloud
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: destroy
