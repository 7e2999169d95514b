#!/usr/bin/env bash
# Runs test/chaos, which starts its own servers. Arguments go to the test.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/find-servers.sh
. "$root/scripts/find-servers.sh"
state=$(mktemp -d)
trap 'rm -rf "$state"' EXIT
chmod a+x "$state" # for PostgreSQL's user

jars=$(kafka_jars "$root")
postgres_bin=$(postgres_programs "$state")
cd "$root"
go test -count=1 -v -timeout=0 ./test/chaos -kafka "$jars" -postgres "$postgres_bin" "$@"
