---
- name: Fit the file to the system
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Leave MPI out on Debian testing, whose Slurm is built without PMIx
      ansible.builtin.lineinfile:
        path: "{{ muster_config }}"
        regexp: "^mpi:"
        state: absent
      when: lookup('env', 'MUSTER_LAB_OS') == 'debian-14'
