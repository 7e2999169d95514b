#!/usr/bin/env bash
# Fails unless the committed Go code is what the protos and the OpenAPI file generate.
set -euo pipefail
cd "$(dirname "$0")/../proto"

fresh=$(mktemp -d)
trap 'rm -rf "$fresh"' EXIT
buf generate --output "$fresh"
sums() { (cd "$1" && find . -name '*.pb.go' -exec cksum {} + | sort -k3); }
types=../internal/apitypes
oapi-codegen -config $types/oapi-codegen.yaml -o "$fresh/types.go" openapi/ncmp.yaml
if ! diff <(sums .) <(sums "$fresh") || ! cmp $types/apitypes.gen.go "$fresh/types.go"; then
  echo "The generated code is out of date. Run: make generate" >&2
  exit 1
fi
