---
# Status, the health check, monitoring, slurmrestd, key rotation and maintenance.
scenario:
  name: operations
