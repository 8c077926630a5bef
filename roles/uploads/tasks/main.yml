---
- name: Look for the files
  ansible.builtin.stat:
    path: "{{ item.path }}"
    get_checksum: false
    get_mime: false
    get_attributes: false
  loop: "{{ uploads_files }}"
  register: _uploads_found

- name: Send those that are missing
  vars:
    _uploads_missing: "{{ _uploads_found.results | selectattr('stat', 'defined') | rejectattr('stat.exists') | map(attribute='item') }}"
  when: _uploads_missing | length > 0
  block:
    - name: Make their folders
      ansible.builtin.file:
        path: "{{ item }}"
        state: directory
        mode: "0755"
      loop: "{{ _uploads_missing | map(attribute='path') | map('dirname') | unique }}"

    # One host at a time, so that only the first fetches. Under become, fetch would read the file into memory.
    - name: Fetch those that another host has
      ansible.builtin.fetch:
        src: "{{ item.path }}"
        dest: "{{ item.source }}"
        flat: true
      delegate_to: "{{ item.holder }}"
      become: false
      vars:
        ansible_become: false
      throttle: 1
      loop: "{{ _uploads_missing | selectattr('holder', 'defined') }}"
      when: item.source is not file

    - name: Copy them
      ansible.builtin.copy:
        src: "{{ item.source }}"
        dest: "{{ item.path }}"
        mode: "0755"
        decrypt: false
      diff: false
      loop: "{{ _uploads_missing }}"
