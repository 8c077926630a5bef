---
argument_specs:
  main:
    short_description: Update and reboot a node that is drained and idle
    description:
      - Updates and reboots a node.
      - It runs only within the playbook C(muster.hpc.maintain), which drains the node first and verifies it afterwards.
    options:
      maintenance_reboot_timeout:
        description:
          - Seconds that a node may take to come back.
        type: int
        default: 1200
