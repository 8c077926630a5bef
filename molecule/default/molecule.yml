---
# A controller, a login host and two nodes: bootstrap, reconcile and drift.
scenario:
  name: default
