---
- name: Make the site match its file, and build no image
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: reconcile
