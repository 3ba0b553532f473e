#!/usr/bin/env bash
# Runs a few steps of a job under tcwatch, writes what CI systems display, and exits as `tcwatch check` does.
#
#   smoke.sh --dry-run h100 -- python train.py --steps 2    on any runner
#   smoke.sh -- python train.py --steps 2                   on a runner with a GPU
#
# The budgets are in tcwatch.toml beside this script. A baseline.json there is used as the baseline.
set -euo pipefail
here=$(dirname "$0")
out=${SMOKE_OUTPUT:-tcwatch-out}

tcwatch run -o "$out" "$@"
report=$out/report.json
tcwatch report "$report" --format html -o "$out/report.html"

check=(tcwatch check "$report" --config "$here/tcwatch.toml")
if [[ -f $here/baseline.json ]]; then check+=(--baseline "$here/baseline.json"); fi

# The last line gives the verdict. Until then, only bad input (exit code 2) stops the script.
publish() { "${check[@]}" "$@" || (($? != 2)); }
publish --format junit -o "$out/junit.xml"
publish --format sarif -o "$out/check.sarif"
if [[ -n ${GITHUB_STEP_SUMMARY:-} ]]; then
  tcwatch report "$report" --format markdown >>"$GITHUB_STEP_SUMMARY"
  publish --format github
fi
"${check[@]}"
