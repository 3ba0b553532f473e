#!/bin/sh
# Usage: clear-old.sh FOLDER DAYS      Removes what tcwatch last wrote there more than DAYS days ago.
# A running process rewrites its capture, so that stays. So do the users' folders, which jobs are writing to.
set -eu
find -H "${1:?name the output folder}" -ignore_readdir_race ! -type d -mtime "+$((${2:?give the days to keep} - 1))" \
  \( -name '*.tcw' -o -name '*-pid*.json' -o -name report.json -o -name 'nvml-*.log' -o -name 'diverted-*.txt' \
  -o -name '.tcwatch-*' -o -path '*/.ranks/*' \) -delete
