---
- name: Boot the lab
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Copy the scenario's files and boot a host for each host in them
      ansible.builtin.shell: >-
        mkdir -p {{ muster_config | dirname | quote }} &&
        cp -r {{ lookup('env', 'MOLECULE_SCENARIO_DIRECTORY') | quote }}/. {{ muster_config | dirname | quote }} &&
        muster lab up {{ muster_config | quote }}
        {{ '--rootfs' if rootfs else '--os' }} {{ (rootfs or system) | quote }}
        {{ lookup('env', 'MUSTER_LAB_OPTIONS') }}
      vars:
        rootfs: "{{ lookup('env', 'MUSTER_LAB_ROOTFS') }}"
        system: "{{ lookup('env', 'MUSTER_LAB_OS', default='debian-12') }}"
      changed_when: true
