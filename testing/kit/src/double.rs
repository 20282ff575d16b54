//! Runs a test in a process of its own, in which a C library stands in for a vendor's driver.

use std::io::Write as _;
use std::path::{Path, PathBuf};

use crate::process::c_compiler;
use crate::{CHILD_MARKER, Tree, in_own_process};

/// Builds `source` as the library `name`. The loader's `variable` is set to what `value` makes of
/// the library's path.
pub(crate) fn with_library(
    name: &str,
    source: &str,
    (variable, value): (&str, fn(&Path) -> &Path),
    test: impl FnOnce(),
) {
    if std::env::var_os(CHILD_MARKER).is_some() {
        return test();
    }
    let folder = Tree::new();
    folder.write("double.h", include_str!("double.h"));
    folder.write("double.c", source);
    let library = folder.path().join(name);
    crate::output_of(
        c_compiler()
            .args(["-shared", "-fPIC", "-g", "-Wall", "-Wextra", "-Werror", "-o"])
            .args([&library, &folder.path().join("double.c")]),
    );
    let value = value(&library).to_str().unwrap();
    let for_guest = format!("{variable}={value}");
    // The emulator's own loader must not be given a library for another machine.
    let is_emulated = std::env::var_os("TILESCOPE_TEST_RUNNER").is_some();
    let setting = if is_emulated { ("QEMU_SET_ENV", &*for_guest) } else { (variable, value) };
    in_own_process(&[setting], test);
}

/// Named numbers, which a double looks up at each call.
pub struct Script(pub(crate) PathBuf);

impl Script {
    pub fn set(&self, name: &str, value: u64) -> &Self {
        let mut file = std::fs::File::options().create(true).append(true).open(&self.0).unwrap();
        file.write_all(format!("{name} {value}\n").as_bytes()).unwrap();
        self
    }
}
