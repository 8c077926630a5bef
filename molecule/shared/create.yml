---
- name: Boot the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Copy the scenario's files and boot a host for each host in them
      ansible.builtin.shell: >-
        mkdir -p {{ muster_config | dirname | quote }} &&
        cp -r {{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') | quote }}/. {{ muster_config | dirname | quote }} &&
        muster lab up {{ muster_config | quote }} --os {{ lookup('env', 'MUSTER_LAB_OS', default='debian-12') | quote }}
        {{ lookup('env', 'MUSTER_LAB_OPTIONS') }}
      changed_when: true
