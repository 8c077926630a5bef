---
name: sky
controller: ctl
users:
  - {name: ada, uid: 2001}
slurm:
  SuspendTime: 15
  # These only shorten Slurm's own waits.
  SuspendTimeout: 2
  AuthInfo: cred_expire=10
  SlurmctldParameters: power_save_interval=1
queues:
  - {name: local, nodes: ctl}
  - name: cc
    backend: cyclecloud
    vm_size: Standard_D2s_v5
    max_nodes: 3
    spot: true
    retry_time: 10s
    startup: startup.sh
  - name: az
    backend: azure
    vm_size: Standard_D2s_v5
    max_nodes: 3
    spot: true
    retry_time: 10s
    startup: startup.sh
  - {name: ccslow, backend: cyclecloud, vm_size: Standard_D2s_v5, max_nodes: 1, start_time: 25s, retry_time: 3s}
  - {name: azslow, backend: azure, vm_size: Standard_D2s_v5, max_nodes: 1, start_time: 25s, retry_time: 3s}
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
