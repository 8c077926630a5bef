---
backup_transfer: "{{ _muster_role_variables | default({}) }}"
