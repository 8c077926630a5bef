---
# One server that is controller, login host and node. Its CPUs, memory and GPUs are read from it.
name: research
controller: gpu1  # its name for SSH
queues:
  - name: gpu
    nodes: gpu1
    max_time: 96h
gpu:
  lock_outside_jobs: true  # only jobs can open the cards
users:
  - {name: ada, uid: 2001}  # add ssh_keys to allow logins
