---
# Only boots the hosts. The tests put what they import in its place.
name: hosts
controller: ctl
queues:
  - {name: all, nodes: [n1, solo, smd]}
accounting: true
