---
# The site on whose lab the release wrote the files under ../written.
name: rich
controller: ctl
nodes:
  - {names: gpu1, gpus: {count: 2, type: a100}}
topology:
  switches:
    - {name: leaf, nodes: gpu1}
queues:
  - {name: gpu, nodes: gpu1, default: true, max_time: 96h}
  - {name: cc, backend: cyclecloud, vm_size: Standard_D2s_v5, max_nodes: 2}
  - {name: az, backend: azure, vm_size: Standard_D2s_v5, max_nodes: 2}
  - {name: leaving, nodes: ctl}
users:
  - {name: ada, uid: 2001, groups: [students]}
groups:
  - {name: students, gid: 3001}
accounting:
  accounts: [{name: vision, users: [ada]}]
storage:
  - {path: /home, server: ctl}
gpu: {lock_outside_jobs: true}
health:
  free_space: {/var/tmp: 1M}
monitoring: true
rest: true
cyclecloud:
  url: https://cc.example.org
  username: admin
  password: {env: CC_PASSWORD}
  region: eastus
  subnet: hpc/network/compute
azure:
  subscription: 00000000-0000-0000-0000-000000000001
  resource_group: hpc
  region: eastus
  subnet: hpc/network/compute
