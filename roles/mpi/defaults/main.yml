---
mpi_config:
  mpi: true
