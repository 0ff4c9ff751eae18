#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-or-later
# tsan.sh [NAME...]: in a build folder, runs the plugin's tests under TSan.
exec "$(dirname "$0")/run" tsan "$@"
