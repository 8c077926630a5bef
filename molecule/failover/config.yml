---
name: north
controller: [ctl1, ctl2]
queues:
  - {name: batch, nodes: ctl2}
nodes:
  - {names: ctl2, sockets: 1, cores_per_socket: 4, threads_per_core: 1, memory: 4G}
slurm: {SlurmctldTimeout: 15, SchedulerParameters: sched_interval=2}
users:
  - {name: ada, uid: 2001}
accounting: {}
additional_clusters:
  - name: south
    controller: s1
    queues:
      - {name: far, nodes: s1}
    accounting: {shared: true}
