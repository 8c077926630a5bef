---
- name: Open the cluster's ports
  muster.hpc.converge:
    role: firewall
    config: "{{ firewall_config }}"
