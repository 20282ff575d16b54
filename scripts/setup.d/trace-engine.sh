#!/bin/sh
# Installs Chrome DevTools' trace engine, which the tests use to read exported traces.
set -eu
folder="$(dirname "$0")/../../target/trace-engine"
[ -d "$folder/node_modules/@paulirish/trace_engine" ] && exit
command -v npm >/dev/null || "$(dirname "$0")/../install-packages" npm
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error \
    @paulirish/trace_engine@0.0.71 third-party-web@0.30.0
