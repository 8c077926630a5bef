---
slurm_config_config: {}
