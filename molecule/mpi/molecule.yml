---
# Two nodes with shared homes: MPI, SSH keys, logs, and the guards around a mount.
scenario:
  name: mpi
