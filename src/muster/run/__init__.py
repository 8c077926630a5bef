"""One run of a playbook: rounds of observing, planning and acting. Ansible's plugins call it."""
