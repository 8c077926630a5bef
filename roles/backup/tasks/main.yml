---
- name: Send the archive
  ansible.builtin.copy:
    src: "{{ backup_transfer.send }}"
    dest: "{{ backup_transfer.remote }}"
    mode: "0600"
    decrypt: false
  diff: false
  when: backup_transfer.send is defined

- name: Fetch the archive
  when: backup_transfer.fetch_to is defined
  block:
    # Under become, fetch reads the file into memory and into its module's reply.
    - name: Fetch it as the user who logs in
      ansible.builtin.fetch: &fetch
        src: "{{ backup_transfer.remote }}"
        dest: "{{ backup_transfer.fetch_to }}"
        flat: true
      become: false
      vars:
        ansible_become: false
      no_log: true
      register: _backup_fetched

    - name: Fetch it as root, where that is not reached through sudo
      ansible.builtin.fetch: *fetch
      no_log: true
      when: _backup_fetched is failed
