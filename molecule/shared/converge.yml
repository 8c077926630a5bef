---
- name: Apply the scenario's file
  ansible.builtin.import_playbook: muster.hpc.site
