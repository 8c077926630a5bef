---
uploads_files: "{{ _muster_role_variables.uploads | default([]) }}"
