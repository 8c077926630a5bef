---
munge_config: {}
munge_key: ""
