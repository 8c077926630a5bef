---
- name: Make the site match its file
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: site
