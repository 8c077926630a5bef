---
argument_specs:
  main:
    short_description: Carry a cluster's archive to or from its controller
    description:
      - Carries a cluster's archive to or from its controller.
      - It runs only within the playbooks C(muster.hpc.backup) and C(muster.hpc.restore).
    options:
      backup_transfer:
        description:
          - Set by the playbook.
          - C(remote) is the path on the controller, and C(send) or C(fetch_to) the one on the control node.
        type: dict
        default: "{{ _muster_role_variables | default({}) }}"
