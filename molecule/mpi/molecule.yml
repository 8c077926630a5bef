---
# Two nodes with shared homes: MPI, SSH keys, logs, and the guards around a mount.
provisioner:
  playbooks:
    prepare: prepare.yml
scenario:
  name: mpi
  test_sequence: [create, prepare, converge, verify, destroy]
