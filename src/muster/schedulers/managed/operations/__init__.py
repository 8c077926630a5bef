"""The playbooks beyond apply: status, maintenance, upgrades, the munge key, backup and restore."""
