---
- name: Remove the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove its hosts
      ansible.builtin.command:
        argv: [muster, lab, down, "{{ muster_config }}"]
      changed_when: true
