---
health_config: {}
