---
argument_specs:
  main:
    short_description: Carry a cluster's archive to or from its controller
    options:
      backup_transfer:
        description:
          - C(remote) is the path on the controller. C(send) or C(fetch_to) is the one on the control node.
        type: dict
        default: "{{ _muster_role_variables | default({}) }}"
