#!/usr/bin/env bash
# Usage: install-tools.sh [lint|api|deploy|images]
# Installs in .tools/bin the linters and generators, apidiff, what test/deploy runs, or crane.
# Needs Go, and for lint and deploy micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."

conda() {
  local prefix=$1
  shift
  micromamba create --yes --quiet --prefix "$PWD/.tools/$prefix" --channel conda-forge "$@"
}

install_lint() {
  conda conda buf=1.66.0 golangci-lint=2.12.2 shellcheck eslint=10.1.0 typescript=5.9.3
  ln -sf ../conda/bin/{buf,golangci-lint,shellcheck,node} .tools/bin/
  # Their wrappers in conda/bin work only in an activated environment.
  ln -sf ../conda/lib/node_modules/eslint/bin/eslint.js .tools/bin/eslint
  ln -sf ../conda/lib/node_modules/typescript/bin/tsc .tools/bin/tsc
  GOBIN=$PWD/.tools/bin go install google.golang.org/protobuf/cmd/protoc-gen-go@v1.36.12
  GOBIN=$PWD/.tools/bin go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
  GOBIN=$PWD/.tools/bin go install github.com/oapi-codegen/oapi-codegen/v2/cmd/oapi-codegen@v2.9.0
}

install_api() {
  GOBIN=$PWD/.tools/bin go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
}

install_images() {
  GOBIN=$PWD/.tools/bin go install github.com/google/go-containerregistry/cmd/crane@v0.22.1
}

install_deploy() {
  conda conda-deploy kubernetes-helm=4.2.0 kubernetes-server=1.34.3 etcd=3.4.16 ko=0.18.1 docker-compose=5.5.1
  ln -sf ../conda-deploy/bin/{helm,kube-apiserver,kubectl,etcd,ko,docker-compose} .tools/bin/
  # conda-forge has no promtool. Debian's package is only unpacked, so no service starts.
  if ! command -v promtool >/dev/null || ! command -v prometheus >/dev/null; then
    rm -rf .tools/prometheus
    mkdir .tools/prometheus
    (
      cd .tools/prometheus
      apt-get download -qq prometheus || { apt-get update -qq && apt-get download -qq prometheus; }
      dpkg --extract prometheus_*.deb .
    )
    ln -sf ../prometheus/usr/bin/{prometheus,promtool} .tools/bin/
  fi
}

set=${1:-lint}
wanted=$(declare -f "install_$set" | cksum)
if [ "$(cat ".tools/bin/installed-$set" 2>/dev/null)" != "$wanted" ]; then
  mkdir -p .tools/bin
  "install_$set"
  echo "$wanted" >".tools/bin/installed-$set"
fi
