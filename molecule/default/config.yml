---
name: alpha
controller: ctl
login: login
queues:
  - {name: a, nodes: "n[1-2]"}
users:
  - {name: ada, uid: 2001}
