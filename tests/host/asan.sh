#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# asan.sh [NAME...]: in a build directory, runs the plugin's tests under ASan and UBSan.
exec "$(dirname "$0")/run" asan "$@"
