//! Tilescope as `make install` lays it out, from the build that the tests use.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::output_of;

pub const STRICT: [&str; 4] = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"];

/// Cargo's folder for this profile, and one in it for this test program.
static FOLDERS: LazyLock<(PathBuf, PathBuf)> = LazyLock::new(|| {
    let program = std::env::current_exe().unwrap();
    let built = program.ancestors().nth(2).unwrap().to_owned();
    let own = built.join("scratch").join(program.file_name().unwrap());
    std::fs::create_dir_all(&own).unwrap();
    (built, own)
});

/// A path for something that a test makes.
pub fn scratch(name: &str) -> PathBuf {
    FOLDERS.1.join(name)
}

/// A child that a test starts of itself finds the files in place, and must not replace them.
pub fn prefix() -> &'static Path {
    static PREFIX: LazyLock<PathBuf> = LazyLock::new(|| {
        let (built, prefix) = (&FOLDERS.0, scratch("prefix"));
        if std::env::var_os(crate::CHILD_MARKER).is_none() {
            let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
            let mut cargo = Command::new(env!("CARGO"));
            // `--tests` picks the features that the tests were built with, so little is built twice.
            cargo.current_dir(&checkout).args([
                "build",
                "--workspace",
                "--lib",
                "--bins",
                "--tests",
            ]);
            cargo.args(
                std::env::var("TILESCOPE_TEST_FEATURES").unwrap_or_default().split_whitespace(),
            );
            output_of(cargo.args(built.ends_with("release").then_some("--release")));
            output_of(Command::new(checkout.join("scripts/install")).arg(built).arg(&prefix));
        }
        prefix
    });
    &PREFIX
}

/// A library as `make libraries` builds it for users, under the name that it is installed by.
pub fn shipped_library(built_name: &str, installed_name: &str) -> PathBuf {
    let built = FOLDERS.0.with_file_name("library").join(built_name);
    let copy = scratch(installed_name);
    std::fs::copy(&built, &copy)
        .unwrap_or_else(|error| panic!("{}: {error}; run `make libraries`", built.display()));
    copy
}

/// Compiles one C99 file with warnings as errors.
pub fn compile(source: &Path, name: &str, flags: &[String]) -> PathBuf {
    let output = scratch(name);
    let mut cc = Command::new("cc");
    output_of(
        cc.args(["-std=c99", "-pthread"])
            .args(STRICT)
            .arg(source)
            .arg("-o")
            .arg(&output)
            .args(flags),
    );
    output
}

/// An SDL app that prints the input that it gets.
pub fn clicks_app() -> PathBuf {
    let flags = output_of(Command::new("pkg-config").args(["--cflags", "--libs", "sdl2"]));
    let flags = Vec::from_iter(flags.split_whitespace().map(String::from));
    compile(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src/clicks.c"), "clicks", &flags)
}

/// The sorted global symbols that an installed library defines.
pub fn exports(library: &str) -> Vec<String> {
    let which = if library.ends_with(".a") { "--extern-only" } else { "--dynamic" };
    let list = output_of(
        Command::new("nm").args([which, "--defined-only"]).arg(prefix().join("lib").join(library)),
    );
    let mut names: Vec<_> =
        list.lines().filter_map(|line| Some(line.split(' ').nth(2)?.to_owned())).collect();
    names.sort();
    names
}
