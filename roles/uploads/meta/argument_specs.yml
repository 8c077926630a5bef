---
argument_specs:
  main:
    short_description: Send large files to the hosts that lack them
    description:
      - Sends large files from the control node, or through it from another host.
      - A host that has the path already is sent nothing, so give each version of a file a path of its own.
    options:
      uploads_files:
        description:
          - Each has C(path) on the host and C(source) on the control node.
          - With C(holder), that host's C(path) is first fetched to C(source).
        type: list
        elements: dict
        default: "{{ _muster_role_variables.uploads | default([]) }}"
