---
slurm_login_config: {}
