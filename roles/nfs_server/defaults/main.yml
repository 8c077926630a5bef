---
nfs_server_config: {}
