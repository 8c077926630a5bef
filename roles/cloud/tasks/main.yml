---
- name: Install the autoscaler
  muster.hpc.converge:
    role: cloud
    config: "{{ cloud_config }}"
    secrets:
      munge: "{{ cloud_munge_key }}"
      cloud-ssh: "{{ cloud_ssh_seed }}"
