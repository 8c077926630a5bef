---
# A controller of your own, with queues that grow in CycleCloud.
name: north
controller: ctl
cyclecloud:
  url: https://cyclecloud.example.org
  user: admin
  password: {env: CC_PASSWORD}
  region: eastus
  subnet: hpc/vnet/compute  # resource group, network, subnet
  # scheduler: existing  # if cyclecloud-slurm already runs on ctl, and should go on doing so
queues:
  - {name: hb, backend: cyclecloud, vm_size: Standard_HB120rs_v3, max_nodes: 16}
  - {name: a100, backend: cyclecloud, vm_size: Standard_ND96asr_v4, max_nodes: 4}
users:
  - {name: ada, uid: 2001}  # add ssh_keys to allow logins
