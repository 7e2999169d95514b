#!/usr/bin/env bash
# Fails unless the committed Go code is what the protos generate.
set -euo pipefail
cd "$(dirname "$0")/../proto"

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
buf generate --output "$fresh"
sums() { (cd "$1" && find . -name '*.pb.go' -exec cksum {} + | sort -k3); }
if ! diff <(sums .) <(sums "$fresh"); then
  echo "The generated code is out of date. Run: make generate" >&2
  exit 1
fi
