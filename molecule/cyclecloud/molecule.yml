---
# Node arrays on real Slurm: a cluster that Muster's controller takes over, and one that keeps its own scheduler.
scenario:
  name: cyclecloud
  test_sequence: [create, verify, destroy]
