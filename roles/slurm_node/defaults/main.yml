---
slurm_node_config: {}
