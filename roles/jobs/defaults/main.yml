---
jobs_config: {}
