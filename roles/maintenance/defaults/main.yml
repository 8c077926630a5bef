---
maintenance_reboot_timeout: 1200
