---
# From an empty subscription to a cluster that runs a job, and back.
scenario:
  name: azure
  test_sequence: [create, verify, destroy]
