---
storage_config: {}
