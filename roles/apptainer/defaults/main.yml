---
apptainer_containers: {}
