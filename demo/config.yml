---
name: demo
controller: ctl
nodes:
  - names: gpu1
    gpus: {count: 4, type: a100}
queues:
  - {name: gpu, nodes: gpu1}
  - {name: legacy, nodes: old1}  # leaves in the second half
  - {name: burst, backend: cyclecloud, vm_size: Standard_ND96asr_v4, max_nodes: 8}
  - {name: k80, backend: cyclecloud, vm_size: Standard_NC24, max_nodes: 4}  # leaves in the second half
users:
  - {name: ada, uid: 2001}
cyclecloud:
  url: https://cyclecloud.example.org
  user: admin
  password: {env: CC_PASSWORD}
  region: eastus
  subnet: hpc/vnet/compute
