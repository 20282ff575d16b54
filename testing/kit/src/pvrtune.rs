//! A double of PVRScopeComms and its server.

use std::path::PathBuf;

use crate::double::with_library;
use crate::{Script, wait_for};

pub struct PvrTune {
    /// It takes `server` and `delay_ms`.
    pub script: Script,
}

fn file(ending: &str) -> PathBuf {
    format!("{}.{ending}", std::env::var("PVRSCOPE_LIBRARY").unwrap()).into()
}

impl PvrTune {
    /// Runs the calling test in a process that has the library, and at first no server.
    pub fn run(test: impl FnOnce(Self)) {
        let variable = ("PVRSCOPE_LIBRARY", (|library| library) as fn(&_) -> &_);
        with_library("libcomms.so", include_str!("pvrtune.c"), variable, || {
            let script = Script(file("script"));
            script.set("server", 0);
            test(Self { script });
        });
    }

    /// The calls on the connections whose name has `part` in it.
    pub fn calls(&self, part: &str) -> Vec<String> {
        let all = std::fs::read_to_string(file("calls")).unwrap_or_default();
        let lines = all.lines().filter_map(|line| line.split_once('|'));
        lines.filter(|(name, _)| name.contains(part)).map(|(_, call)| call.into()).collect()
    }

    #[track_caller]
    pub fn wait_for(&self, call: &str) {
        wait_for(call, || self.calls("").iter().any(|it| it == call).then_some(()));
    }

    /// Returns once the edit has been taken.
    pub fn edit(&self, index: u8, data: &[u8]) {
        std::fs::write(file("staged"), [&[index], data].concat()).unwrap();
        std::fs::rename(file("staged"), file("edit")).unwrap();
        wait_for("the edit to be taken", || (!file("edit").exists()).then_some(()));
    }
}
