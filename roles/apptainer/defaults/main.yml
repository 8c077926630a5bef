---
apptainer_config:
  containers: {}
