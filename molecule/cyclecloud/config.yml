---
# The tests give both clusters their queues, and load the stand-in with their node arrays.
name: campus
controller: ctl
cyclecloud:
  url: https://cyclecloud.example.org
  user: admin
  password: {env: CC_PASSWORD}
  region: westeurope
  subnet: hpc/net/nodes
queues:
  - {name: small, backend: cyclecloud, vm_size: Standard_D4s_v5, max_nodes: 4}

additional_clusters:
  - name: hop
    controller: scheduler
    cyclecloud:
      url: https://cyclecloud.example.org
      user: admin
      password: {env: CC_PASSWORD}
      region: westeurope
      subnet: hpc/net/nodes
      cluster: slurm1
      scheduler: existing
    queues:
      - {name: small, backend: cyclecloud, vm_size: Standard_D4s_v5, max_nodes: 4}
