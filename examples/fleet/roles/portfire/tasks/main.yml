# Adds a host to a fleet, or upgrades one. Play it with become, and for an upgrade with serial: 1.

- name: Make the service's group, so that it can read its files from its first start on
  ansible.builtin.group:
    name: portfire
    system: true

- name: Make the directory for the configuration
  ansible.builtin.file:
    path: /etc/portfire
    state: directory
    mode: "0755"

- name: Copy the keys and the certificate
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: /etc/portfire/{{ item.key }}
    group: portfire
    mode: "0640"
  diff: false
  loop: "{{ portfire_files | dict2items }}"

- name: Write the configuration, which a daemon reads only at its start
  ansible.builtin.template:
    src: portfire.conf.j2
    dest: /etc/portfire/portfire.conf
    mode: "0644"
  register: portfire_configuration

- name: Copy the package
  ansible.builtin.copy:
    src: "{{ portfire_package }}"
    dest: /var/cache/portfire.deb
    mode: "0644"
  register: portfire_copy

- name: Ask whether the daemon runs with these already
  ansible.builtin.copy: &portfire_stamp
    content: "{{ portfire_copy.checksum }} {{ portfire_configuration.checksum }}\n"
    dest: /var/cache/portfire.deployed
    mode: "0644"
  check_mode: true
  register: portfire_stamp

- name: Ask whether it runs at all
  ansible.builtin.command: systemctl is-active --quiet portfire
  register: portfire_active
  changed_when: false
  failed_when: false

- name: Drain it
  ansible.builtin.command: portfire host drain
  when: portfire_active.rc == 0 and portfire_stamp is changed
  register: portfire_drain
  changed_when: true

- name: Install the package, which keeps that configuration
  ansible.builtin.apt:
    deb: /var/cache/portfire.deb
  register: portfire_install

- name: Start the daemon, and anew if it was drained
  ansible.builtin.systemd_service:
    name: portfire
    enabled: true
    state: "{{ 'restarted' if portfire_drain is changed and portfire_install is not changed else 'started' }}"

- name: Note what it runs with
  ansible.builtin.copy: *portfire_stamp

- name: Wait until it takes work
  ansible.builtin.wait_for:
    host: "{{ portfire_address }}"
    port: 7414
    search_regex: ready
    timeout: 600
