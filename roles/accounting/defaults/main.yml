---
accounting_config:
  accounting: {}
