---
# Changes that would cost a job or the admin's work, or leave a cluster that runs nothing.
scenario:
  name: safety
