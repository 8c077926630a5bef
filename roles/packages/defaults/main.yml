---
packages_config: {}
