---
- name: Prefer the file of the real server
  hosts: localhost
  gather_facts: false
  vars:
    real_config: "{{ lookup('env', 'MOLECULE_PROJECT_DIRECTORY') }}/../shared/cases/gpu-server.yml"
  tasks:
    - name: Take it unchanged, where it lies beside the checkout
      ansible.builtin.copy:
        src: "{{ real_config }}"
        dest: "{{ muster_config }}"
        mode: "0644"
      when: real_config is file
