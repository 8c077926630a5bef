---
name: ops
controller: ctl
users:
  - {name: ada, uid: 2001}
nodes:
  - {names: n2, gpus: {count: 2, vendor: nvidia}}
topology:
  switches:
    - {name: leaf1, nodes: n1}
    - {name: leaf2, nodes: n2}
    - {name: spine, switches: [leaf1, leaf2]}
queues:
  - {name: batch, nodes: "n[1-2]", default: true, max_time: 96h}
  - {name: gpu, nodes: n2, cpus_per_gpu: 1, metadata: {owner: "<script>alert(1)</script>"}}
slurm:
  # Slurm starts jobs without delay.
  SchedulerParameters: batch_sched_delay=0
accounting: {}
health:
  interval: 20s
  free_space: {/var/tmp: 1M}
  scripts: [not-broken.sh]
monitoring:
  prometheus: {interval: 5s}
rest: true
