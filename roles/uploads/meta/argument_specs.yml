---
argument_specs:
  main:
    short_description: Send large files to the hosts that lack them
    description:
      - A file is named after its content, so a host that has the path is sent nothing, and nothing is hashed.
    options:
      uploads_files:
        description:
          - Each has C(path) on the host and C(source) on the control node.
          - With C(holder), that host's C(path) is first fetched to C(source).
        type: list
        elements: dict
        default: "{{ _muster_role_variables.uploads | default([]) }}"
