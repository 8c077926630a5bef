---
health_config:
  health: {}
