# shellcheck shell=bash
# Gets the standard library for $target, and sets the array build_std to the flags that cargo needs for it.
# Where rustup cannot supply the target's standard library, cargo builds it from conda-forge's source.
get_standard_library() {
    build_std=()
    [ ! -d "$(rustc --print target-libdir --target "$target")" ] || return 0
    local version source
    version=$(rustc --version | cut -d' ' -f2)
    source=$PWD/target/rust-src-$version
    if [ ! -d "$source" ]; then
        rustup target add "$target" 2>/dev/null && return
        command -v micromamba >/dev/null || { echo "Rust for $target needs rustup or micromamba" >&2; exit 1; }
        micromamba create --yes --quiet --prefix "$source" --override-channels --channel conda-forge \
            --no-deps "rust-src=$version"
    fi
    # The second is cargo's only way to name a source outside the toolchain.
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT=$source/lib/rustlib/src/rust/library
    build_std=(-Zbuild-std)
}
