---
- name: Set up Apptainer
  muster.hpc.converge:
    role: apptainer
    config:
      containers: "{{ apptainer_containers }}"
