---
files_config: {}
