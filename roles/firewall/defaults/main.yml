---
firewall_config: {}
