---
# One host that is controller, login host and node, with more CPUs per GPU than whole cores allow.
name: deep
controller: turing
nodes:
  - {names: turing, sockets: 2, cores_per_socket: 10, threads_per_core: 2, gpus: 8}
queues:
  - {name: tu102, nodes: turing, default: true, max_time: 4-0, cpus_per_gpu: 5}
users:
  - {name: ada, uid: 2001}
