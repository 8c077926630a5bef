---
mpi_config: {}
