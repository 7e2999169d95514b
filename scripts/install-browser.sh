#!/usr/bin/env bash
# Makes sure that chromedriver is on the PATH. It installs Debian's only as root, as in a CI container.
set -euo pipefail

if command -v chromedriver >/dev/null; then
  exit
fi
if [ "$(id -u)" != 0 ]; then
  echo "Install Chromium and ChromeDriver. On Debian: apt-get install chromium chromium-driver" >&2
  exit 1
fi
apt-get update -qq
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium chromium-driver fonts-dejavu-core >/dev/null
