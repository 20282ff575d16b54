//! A double of the ioctls of Arm's kernel driver for Mali. `kbase.c` lists what its script can say.

use crate::double::with_library;
use crate::{Script, Tree};

/// Runs the calling test in a process in which [`Tree::kbase_node`] answers as the driver does.
pub fn with_kbase(test: impl FnOnce()) {
    with_library("libkbase.so", include_str!("kbase.c"), ("LD_PRELOAD", |library| library), test);
}

impl Tree {
    /// Makes `dev/mali0`. Major versions below 10 are those of the driver for CSF GPUs.
    pub fn kbase_node(&self, gpu_id: u64, [major, minor]: [u64; 2]) -> Script {
        self.write("dev/mali0", "");
        let script = Script(self.path().join("dev/mali0.script"));
        script.set("gpu_id", gpu_id).set("major", major).set("minor", minor);
        script
    }
}
