---
# What the tests add to config.yml. Lists are appended to.
gpu: {lock_outside_jobs: true, admin_group: gpu}
containers: {binds: [/raid]}
accounting: {accounts: [{name: vision, users: [ada, root]}]}
users:
  - {name: grace, uid: 2002, groups: [gpu]}

network_interface: eth0
environment: {GREETING: "it's $HOME `id` 100%", LEVEL: cluster}
kill_on_bad_exit: true
prolog: files/note-hook
job_submit: files/cluster.lua

nodes:
  - names: g1
    sockets: 1
    cores_per_socket: 8
    threads_per_core: 1
    tmp_root: /scratch
    gpus: {count: 3, type: a100, vendor: nvidia, usable: [1], shares: 4, driver: {packages: [hello]}}
  - {names: c1, sockets: 1, cores_per_socket: 2, threads_per_core: 1}

queues:
  - name: cpu
    nodes: c1
    default: true
    max_time: 1h
    allow_root: false
  - name: spare
    nodes: c1
    preemptible: true
    grace_time: 40s
    kill_on_bad_exit: false
  - name: shared
    nodes: g1
    memory_per_gpu: 300M
    network_interface: ib0
    environment: {LEVEL: queue}
    container_binds: ["/raid:/data:ro"]
    prolog: files/note-hook
    epilog: files/note-hook
    job_submit: files/queue.lua
