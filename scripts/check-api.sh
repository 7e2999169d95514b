#!/usr/bin/env bash
# Fails if the exported Go API of pkg/ or proto/ would break a program written against the last release.
set -euo pipefail
cd "$(dirname "$0")/.."
released=$(scripts/last-release.sh source)
if [ -z "$released" ]; then
  echo "The Go API is NOT checked." >&2
  exit
fi

api=$(mktemp)
trap 'rm -f "$api"' EXIT
status=0
for module in example.com/ncmp/pkg example.com/ncmp/proto; do
  (cd "$released" && apidiff -m -w "$api" "$module")
  # A new RPC adds a method to its generated client's interface, which gRPC counts as compatible.
  breaks=$(apidiff -m -incompatible "$api" "$module" | sed -E '/^- \.\/[a-z]+\/v[0-9]+\.[A-Za-z]+Client\.[A-Za-z]+: added$/d')
  if [ -n "$breaks" ]; then
    printf '%s breaks programs written against the last release:\n%s\n' "$module" "$breaks" >&2
    status=1
  fi
done
exit $status
