---
- name: Set up Apptainer
  muster.hpc.converge:
    role: apptainer
    config: "{{ apptainer_config }}"
