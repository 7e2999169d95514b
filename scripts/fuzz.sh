#!/usr/bin/env bash
# Usage: fuzz.sh TIME PATTERN
# Fuzzes each target whose name matches, for that long. `make fuzz` runs it.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=$(go list -f '{{.Dir}}' work)
fuzzed=0 failed=()
while read -r dir; do
  for target in $(sed -nE 's/^func (Fuzz[A-Za-z0-9_]*)\(.*/\1/p' "$dir"/*.go | grep -E -e "$2" || true); do
    echo "== .${dir#"$PWD"} $target"
    go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$dir" </dev/null || failed+=("$target")
    fuzzed=$((fuzzed + 1))
  done
done <<<"$packages"

echo "$((fuzzed - ${#failed[@]})) passed, ${#failed[@]} failed${failed[*]:+: ${failed[*]}}"
[ "$fuzzed" -gt 0 ] && [ ${#failed[@]} = 0 ]
