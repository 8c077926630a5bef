---
monitoring_config:
  monitoring: {}
