# SPDX-License-Identifier: GPL-2.0-or-later
---
# The deb or the RPM, on the machine that runs Ansible. It must be built for the nodes' Slurm.
mpiguard_package: ""

# All of the plugin's arguments. Any other that plugstack.conf has is dropped.
mpiguard_arguments:
  - mode=observe

# On a configless cluster, make this true on the controller alone.
mpiguard_edits_plugstack: true
