---
name: sky
controller: ctl
users:
  - {name: ada, uid: 2001}
slurm:
  # These only shorten Slurm's own waits.
  SuspendTimeout: 2
  AuthInfo: cred_expire=10
  SlurmctldParameters: power_save_interval=1
queues:
  - {name: local, nodes: ctl}
  - {name: az, backend: azure, vm_size: Standard_D2s_v5, max_nodes: 2, image: node, idle_time: 1h}
  - {name: cc, backend: cyclecloud, vm_size: Standard_D2s_v5, max_nodes: 2, image: node, idle_time: 1h}
  - {name: old, backend: cyclecloud, vm_size: Standard_D2s_v5, max_nodes: 1}
images:
  - {name: node, base: debian-12, infiniband: false, scripts: mark.sh, tests: check.sh, keep: 1}
cyclecloud:
  url: https://cc.example.org
  user: admin
  password: {env: CC_PASSWORD}
  region: eastus
  subnet: hpc/network/compute
azure:
  subscription: 00000000-0000-0000-0000-000000000001
  resource_group: hpc
  region: eastus
  subnet: hpc/network/compute
  gallery: hpc
