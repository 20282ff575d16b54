#!/bin/sh
# Unpacks Debian's Prometheus and node_exporter for the tests. Installing them would start services.
set -eu
folder="$(dirname "$0")/../../target/prometheus"
[ -x "$folder/usr/bin/prometheus-node-exporter" ] && [ -x "$folder/usr/bin/promtool" ] && exit
mkdir -p "$folder"
cd "$folder"
packages="prometheus prometheus-node-exporter"
# Later releases have promtool in a package of its own.
[ -z "$(apt-cache madison promtool)" ] || packages="$packages promtool"
# shellcheck disable=SC2086 # One word for each package.
apt-get download -qq $packages
for package in ./*.deb; do dpkg -x "$package" . && rm "$package"; done
