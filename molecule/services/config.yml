---
name: services
controller: ctl
nodes:
  - {names: gpu1, sockets: 1, cores_per_socket: 16, threads_per_core: 1, memory: 4G, gpus: {count: 4}}
queues:
  - {name: gpu, nodes: gpu1}
users:
  - {name: ada, uid: 2001}
  - {name: bob, uid: 2002}
  - {name: eve, uid: 2003}
groups:
  - {name: students, gid: 3001}
containers:
  binds: [/raid]
