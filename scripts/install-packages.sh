#!/usr/bin/env bash
# Usage: install-packages.sh browser|devices|sandbox...
# Makes sure that the programs which some tests run are there. It installs Debian's only as root, as in a CI container.
set -euo pipefail
PATH=$PATH:/usr/sbin

packages=()
need() {
  local program=$1
  shift
  command -v "$program" >/dev/null || packages+=("$@")
}

for set in "$@"; do
  case $set in
    browser) need chromedriver chromium chromium-driver fonts-dejavu-core ;;
    sandbox) need bwrap bubblewrap ;;
    devices)
      need netconfd netconfd
      need sshd openssh-server
      need yanglint libyang2-tools
      ;;
    *) echo "There is no set of packages named $set." >&2 && exit 2 ;;
  esac
done
if [ ${#packages[@]} = 0 ]; then
  exit
fi
if [ "$(id -u)" != 0 ]; then
  echo "Programs are missing. On Debian: apt-get install --no-install-recommends ${packages[*]}" >&2
  exit 1
fi

# This is how Debian is told to start no service, such as sshd.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
  trap 'rm -f $policy' EXIT
  printf '#!/bin/sh\nexit 101\n' >$policy
  chmod +x $policy
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
