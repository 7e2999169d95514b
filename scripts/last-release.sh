#!/usr/bin/env bash
# Usage: last-release.sh source|binaries
# Prints the directory of the last release's source or binaries, which it takes from the repository's history once.
# Where there is no history to take them from, it says so and prints nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
commit=$(cat scripts/released-commit)
release=$PWD/.tools/release-$commit

if [ ! -d "$release/$1" ] && ! git cat-file -e "$commit" 2>/dev/null && [ "$(git rev-parse --is-shallow-repository 2>/dev/null)" != false ]; then
  echo "The last release, $commit, is not at hand. It takes a clone with its history: git fetch --unshallow" >&2
  exit
fi

# A directory appears whole or not at all, also when two runs make it at once.
provide() {
  if [ ! -d "$release/$1" ]; then
    mkdir -p "$release"
    staging=$(mktemp -d "$release/staging.XXXXXX")
    trap 'rm -rf "$staging"' EXIT
    mkdir "$staging/$1"
    "write_$1" "$staging/$1"
    mv "$staging/$1" "$release/" || [ -d "$release/$1" ]
    rm -rf "$staging"
  fi
}

write_source() {
  git archive "$commit" | tar -x -C "$1" -f -
}

write_binaries() {
  (cd "$release/source" && CGO_ENABLED=0 GOFLAGS=-trimpath go build -buildvcs=false -ldflags=-w -o "$1/" ./cmd/* ./services/*)
}

provide source
provide "$1"
echo "$release/$1"
