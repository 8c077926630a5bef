---
- name: Place the admin's own files
  muster.hpc.converge:
    role: files
    config: "{{ files_config }}"
