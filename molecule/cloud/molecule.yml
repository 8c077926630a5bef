---
# One controller with queues on both stand-in clouds: scaling, faults, a change and a removal under running jobs.
scenario:
  name: cloud
