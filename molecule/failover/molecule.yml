---
# Two clusters that share accounting, a takeover by the backup controller, and a restore of a wiped one.
scenario:
  name: failover
