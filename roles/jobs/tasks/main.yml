---
- name: Set up the scripts around jobs
  muster.hpc.converge:
    role: jobs
    config: "{{ jobs_config }}"
