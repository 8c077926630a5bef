---
# A busy cluster: varied changes, killed runs and failures.
scenario:
  name: changes
