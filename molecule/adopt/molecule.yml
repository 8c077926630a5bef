---
# Clusters made by hand are imported and adopted, and a real slurmctld judges the imports of published sites.
scenario:
  name: adopt
  test_sequence: [create, verify, destroy]
provisioner:
  env:
    MUSTER_LAB_OS: ${MUSTER_LAB_OS:-debian-13}
