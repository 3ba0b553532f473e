#!/bin/sh
# Slurm's TaskProlog: each "export" line that it prints sets a variable in the job. See docs/cluster.md.
shim=/opt/tcwatch/libtcwatch.so
output=/shared/tcwatch

[ -r "$shim" ] || exit 0
# A job's steps inherit these, and `tcwatch run` brings its own shim. A sanitizer's library must stay first.
case ${LD_PRELOAD:-} in
  *libtcwatch.so*) ;;
  *) printf 'export LD_PRELOAD=%s\n' "${LD_PRELOAD:+$LD_PRELOAD:}$shim" ;;
esac
[ -n "${TCWATCH_OUTPUT:-}" ] || echo "export TCWATCH_OUTPUT=$output"
[ -n "${TCWATCH_QUIET:-}" ] || echo "export TCWATCH_QUIET=1"
