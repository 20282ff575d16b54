#!/bin/sh
# Regenerates the Rust side of the schema. FLATC must match the flatbuffers crate's version.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
"${FLATC:-flatc}" --rust -o "$scratch" schema/tilescope.fbs
{
    echo "// Made by schema/generate.sh from a schema whose SHA-256 is"
    echo "// $(sha256sum <schema/tilescope.fbs | cut -d' ' -f1)"
    cat "$scratch/tilescope_generated.rs"
} >sampler/src/capture/generated.rs
