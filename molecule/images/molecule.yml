---
# Images that are built, rolled out under running jobs on both stand-in clouds, and pruned; a local disk; a SIF.
scenario:
  name: images
