---
- name: Update the node
  muster.hpc.converge:
    role: maintenance
  register: _maintenance_update

- name: Reboot it  # noqa: no-handler
  ansible.builtin.reboot:
    reboot_command: systemctl reboot
    reboot_timeout: "{{ maintenance_reboot_timeout }}"
  when: _maintenance_update is changed
