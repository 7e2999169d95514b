#!/usr/bin/env bash
# Usage: base-image.sh BASE IMAGE OS/ARCH...
# Pushes IMAGE, which is BASE with /data and /tmp for NCMP's user, since ko cannot add a directory. `make images` runs it.
set -euo pipefail
base=$1 image=$2
shift 2
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

mkdir -m 0755 "$staging/data"
mkdir -m 1777 "$staging/tmp"
# With a fixed time, every build gives the same layer.
TZ=UTC touch -t 200001010000 "$staging/data" "$staging/tmp"
tar -C "$staging" --format=ustar --owner=65532 --group=65532 --numeric-owner -cf "$staging/layer.tar" data tmp

manifests=()
for platform in "$@"; do
  tagged=$image-${platform//\//-}
  crane mutate "$base" --platform "$platform" --append "$staging/layer.tar" --env NCMP_DATA_DIR=/data --tag "$tagged" >/dev/null
  manifests+=(--manifest "$tagged")
done
crane index append "${manifests[@]}" --tag "$image"
