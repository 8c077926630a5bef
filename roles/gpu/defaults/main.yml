---
gpu_config: {}
