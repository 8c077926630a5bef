---
slurm_controller_config: {}
