---
names_config: {}
