#!/usr/bin/env bash
# Usage: dist.sh DIRECTORY VERSION OS/ARCH...
# Writes an archive for each platform, and SHA256SUMS. `make dist` runs it.
set -euo pipefail
mkdir -p "$1"
out=$(cd "$1" && pwd) version=$2
shift 2
cd "$(dirname "$0")/.."
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

archives=()
for platform in "$@"; do
  name=ncmp-$version-${platform/\//-}
  GOOS=${platform%/*} GOARCH=${platform#*/} make --no-print-directory install PREFIX="$staging/$name" DESTDIR= VERSION="$version"
  cp -R README.md CONTRIBUTING.md docs deployments "$staging/$name/"
  git ls-files -z 'proto/*.proto' 'proto/*/*.yaml' examples | tar -c --null -T - -f - | tar -x -C "$staging/$name" -f -
  tar -C "$staging" -czf "$out/$name.tar.gz" "$name"
  archives+=("$name.tar.gz")
done
cd "$out"
shasum -a 256 "${archives[@]}" | tee SHA256SUMS
