#!/bin/sh
# Installs ruff and mypy for `make lint`.
set -eu
folder="$(dirname "$0")/../../target/linters"
[ -x "$folder/bin/mypy" ] && exit
python3 -m venv "$folder"
"$folder/bin/pip" install --quiet --disable-pip-version-check 'ruff==0.17.8' 'mypy==2.5.0'
