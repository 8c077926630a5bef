---
# An 8-GPU server: as it comes, then shared among users with two more nodes, then with all of that undone.
provisioner:
  playbooks:
    prepare: prepare.yml
scenario:
  name: gpu
  test_sequence: [create, prepare, converge, verify, destroy]
