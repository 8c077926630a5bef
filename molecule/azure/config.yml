name: sky
controller: ctl
login: login
users: [{name: ada, uid: 2001}]
queues:
  - {name: work, backend: azure, vm_size: Standard_D2s_v5, max_nodes: 2, hardware: {cpus: 1, threads_per_core: 1, memory: 2G}}
azure:
  subscription: 00000000-0000-4000-8000-000000000001
  resource_group: hpc
  region: eastus
  bootstrap:
    ssh_from: [203.0.113.0/24]
    public_key: admin.pub
