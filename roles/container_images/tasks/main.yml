---
- name: Pull, switch and remove named images
  muster.hpc.converge:
    role: container_images
