# SPDX-License-Identifier: GPL-2.0-or-later
# Installs, enables and checks mpiguard on every login and compute node. It needs Ansible 2.16:
#
#   ansible-playbook -i INVENTORY site.yml -e mpiguard_package=PATH
#
# roles/mpiguard/defaults/main.yml has the settings. The role has been run with the deb and a shared
# /etc/slurm, and not with the RPM or on a configless cluster.
---
- name: Install mpiguard
  hosts: all
  become: true
  gather_facts: false
  roles:
    - mpiguard
