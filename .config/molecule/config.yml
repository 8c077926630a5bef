---
# What all scenarios share. Each boots a lab for a copy of its folder's config.yml, which its tests may edit.
driver:
  name: default
  options:
    managed: true
platforms:
  - name: localhost
prerun: false
role_name_check: 1
provisioner:
  name: ansible
  playbooks:
    create: ../shared/create.yml
    converge: ../shared/converge.yml
    destroy: ../shared/destroy.yml
  inventory:
    group_vars:
      all:
        muster_config: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/site/config.yml"
        muster_lab: true
    host_vars:
      localhost:
        ansible_connection: local
        ansible_python_interpreter: "{{ ansible_playbook_python }}"
verifier:
  name: testinfra
  options:
    durations: "5"
scenario:
  test_sequence: [create, converge, verify, destroy]
