//! A double of NVIDIA's library NVML. `nvml.c` lists what its script can say.

use std::path::{Path, PathBuf};

use crate::Script;
use crate::double::with_library;

const FILE: &str = "libnvidia-ml.so.1";
const VARIABLE: &str = "LD_LIBRARY_PATH";

pub struct Nvml {
    pub library: PathBuf,
    pub script: Script,
}

impl Nvml {
    /// Runs the calling test in a process whose loader finds the double first.
    pub fn with(test: impl FnOnce(Self)) {
        with_library(FILE, include_str!("nvml.c"), (VARIABLE, |it| it.parent().unwrap()), || {
            let library = Path::new(&std::env::var_os(VARIABLE).unwrap()).join(FILE);
            let script = Script(library.with_added_extension("script"));
            script.set("processes", 0);
            test(Self { library, script });
        });
    }

    /// The calls since this was last asked: each function's name, and the number of any GPU.
    pub fn take_calls(&self) -> Vec<String> {
        let path = self.library.with_added_extension("log");
        let log = std::fs::read_to_string(&path).unwrap_or_default();
        std::fs::write(path, "").unwrap();
        log.lines().map(str::to_owned).collect()
    }
}
