---
users_config: {}
