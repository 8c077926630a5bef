---
cloud_config: {}
cloud_munge_key: ""
cloud_ssh_seed: ""
