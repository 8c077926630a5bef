---
name: safe
controller: ctl
login: lg
queues:
  - {name: a, nodes: "n[1-2]"}
slurm:
  MinJobAge: 86400
users:
  - {name: ada, uid: 2001}
