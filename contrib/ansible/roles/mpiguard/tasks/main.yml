# SPDX-License-Identifier: GPL-2.0-or-later
---
- name: Check that a package is named
  ansible.builtin.assert:
    that: mpiguard_package is search('[.](deb|rpm)$')
    fail_msg: Set mpiguard_package to the path of mpiguard's deb or RPM.
    quiet: true

- name: Copy the package
  ansible.builtin.copy:
    src: "{{ mpiguard_package }}"
    dest: /var/cache/mpiguard/
    mode: "0644"

- name: Install the deb
  ansible.builtin.apt:
    deb: /var/cache/mpiguard/{{ mpiguard_package | basename }}
  when: mpiguard_package is search('[.]deb$')

- name: Install the RPM
  ansible.builtin.dnf:
    name: /var/cache/mpiguard/{{ mpiguard_package | basename }}
    disable_gpg_check: true  # It is the site's own build.
  when: mpiguard_package is search('[.]rpm$')

# One node at a time, since they may share the file.
- name: Enable the plugin
  ansible.builtin.command:
    argv: "{{ ['/usr/bin/mpiguard', 'enable'] + mpiguard_arguments }}"
    expand_argument_vars: false
  register: mpiguard_enabled
  changed_when: "'nothing to change' not in mpiguard_enabled.stdout_lines"
  throttle: 1
  when: mpiguard_edits_plugstack | bool

- name: Send the change to the nodes of a configless cluster
  ansible.builtin.command: scontrol reconfigure
  changed_when: true
  when: mpiguard_enabled is changed and 'is configless' in mpiguard_enabled.stdout

- name: Check the installation
  ansible.builtin.command: /usr/bin/mpiguard doctor
  changed_when: false
