---
- name: Show what the site playbook would do
  ansible.builtin.import_playbook: rounds/run.yml
  vars:
    muster_job: site
    muster_plan_only: true
