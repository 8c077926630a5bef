---
# A controller, a login host and two kinds of node. Hardware that is left out is read from the hosts.
name: north
controller: ctl
login: login1
# ssh: {user: admin}  # root, or a user who may use sudo
# addresses: {ctl: 192.0.2.2, "cpu[1-2]": "192.0.2.[11-12]"}  # only where names do not resolve
nodes:
  - names: gpu1
    gpus: {count: 4, type: a100}
queues:
  - {name: batch, nodes: "cpu[1-2]", default: true, max_time: 48h}
  - {name: gpu, nodes: gpu1, max_time: 96h}
users:
  - {name: ada, uid: 2001}  # add ssh_keys to allow logins
