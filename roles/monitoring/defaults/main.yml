---
monitoring_config: {}
