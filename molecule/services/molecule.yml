---
# A controller and a GPU node: containers with a real registry, then accounting on a busy cluster.
scenario:
  name: services
