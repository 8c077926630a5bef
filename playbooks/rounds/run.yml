---
# What every playbook on live hosts does. `muster_job` names its planner.
- name: Read the site's file
  hosts: localhost
  gather_facts: false
  tags: [always]
  tasks:
    - name: Load the file
      muster.hpc.begin:
        list_hosts: true
      register: _muster_site

    - name: Add its hosts
      ansible.builtin.add_host: "{{ item }}"  # noqa: args[module]
      loop: "{{ _muster_site.hosts }}"
      loop_control:
        label: "{{ item.name }}"
      changed_when: false

- name: Observe, plan and act until nothing is left to do
  hosts: "{{ _muster_hosts | default('muster') }}"
  gather_facts: false
  become: true
  strategy: linear
  tags: [always]
  tasks:
    - name: Begin
      muster.hpc.begin:
      run_once: true  # noqa: run-once[task]
      register: _muster_run

    - name: Take the first round
      ansible.builtin.import_tasks: round.yml

    - name: Take more rounds
      ansible.builtin.include_tasks: more.yml
