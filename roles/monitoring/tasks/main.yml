---
- name: Set up exporters and Prometheus
  muster.hpc.converge:
    role: monitoring
    config: "{{ monitoring_config }}"
