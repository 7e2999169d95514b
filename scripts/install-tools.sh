#!/usr/bin/env bash
# Installs the linters and generators in .tools/bin. Needs Go and micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

wanted=$(cksum <scripts/install-tools.sh)
if [ "$(cat .tools/bin/installed 2>/dev/null)" = "$wanted" ]; then
  exit 0
fi
mkdir -p .tools/bin
micromamba create --yes --quiet --prefix "$PWD/.tools/conda" --channel conda-forge buf=1.66.0 golangci-lint=2.12.2 shellcheck
ln -sf ../conda/bin/{buf,golangci-lint,shellcheck} .tools/bin/
GOBIN=$PWD/.tools/bin go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
GOBIN=$PWD/.tools/bin go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
echo "$wanted" >.tools/bin/installed
