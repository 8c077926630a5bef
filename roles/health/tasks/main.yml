---
- name: Install the node's health check
  muster.hpc.converge:
    role: health
    config: "{{ health_config }}"
