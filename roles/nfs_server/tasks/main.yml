---
- name: Export folders over NFS
  muster.hpc.converge:
    role: nfs_server
    config: "{{ nfs_server_config }}"
