//! Builds and scripts a shared library that behaves like Imagination's PVRScope.

use std::io::Write as _;
use std::path::PathBuf;
use std::time::Duration;

use crate::Tree;
use crate::process::c_compiler;

/// The library's five ABIs, and the newest again with the recent counter names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Generation {
    A = b'A',
    B,
    C,
    /// The first with timing packets.
    D,
    /// The first with a frame rate for each process.
    E,
    Recent = b'R',
}

impl Generation {
    pub const ALL: [Self; 6] = [Self::A, Self::B, Self::C, Self::D, Self::E, Self::Recent];
}

/// Tasks on one core must not overlap. Each renderer task counts as a frame.
#[derive(Clone, Copy, Debug)]
pub enum Core {
    Compute,
    Tiler,
    Renderer,
    TwoD,
}

/// Name [`Self::library`] in `PVRSCOPE_LIBRARY`. Each method appends a line to [`Self::script`],
/// which the library follows while it runs, so any process can add tasks at any time.
///
/// The counter groups 0, 1 and 2 have `Tiler load` = 7, `Overdraw` = 8 and `Cycles per pixel` = 9.
pub struct PvrScope(Tree);

impl PvrScope {
    pub fn build(generation: Generation) -> Self {
        let double = Self(Tree::new());
        double.0.write("script", "");
        double.0.write("pvrscope.c", include_str!("pvrscope.c"));
        let output = c_compiler()
            .args(["-shared", "-fPIC", "-g", "-Wall", "-Wextra", "-Werror"])
            .arg(format!("-DGENERATION={}", generation as u8))
            .arg(format!("-DSCRIPT={:?}", double.script()))
            .arg(double.0.path().join("pvrscope.c"))
            .arg("-o")
            .arg(double.library())
            .output()
            .expect("the tests need a C compiler");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        double
    }

    pub fn library(&self) -> PathBuf {
        self.0.path().join("libPVRScopeDeveloper.so")
    }

    /// A program in another language can append `task PID CORE START_NS DURATION_NS` lines to it.
    pub fn script(&self) -> PathBuf {
        self.0.path().join("script")
    }

    fn say(&self, line: String) -> &Self {
        let mut script = std::fs::File::options().append(true).open(self.script()).unwrap();
        script.write_all((line + "\n").as_bytes()).unwrap();
        self
    }

    /// One task, on `CLOCK_MONOTONIC`. It may lie in the future or the recent past.
    pub fn task(&self, pid: u32, core: Core, start_ns: u64, length: Duration) -> &Self {
        self.say(format!("task {pid} {} {start_ns} {}", core as u8, length.as_nanos()))
    }

    /// One task, `delay` after the library has read this.
    pub fn task_soon(&self, pid: u32, core: Core, delay: Duration, length: Duration) -> &Self {
        self.say(format!("soon {pid} {} {} {}", core as u8, delay.as_nanos(), length.as_nanos()))
    }

    /// A task from `start_us` to `end_us` of every `period_us` of the clock, for ever.
    pub fn every(
        &self,
        pid: u32,
        core: Core,
        period_us: u64,
        [start_us, end_us]: [u64; 2],
    ) -> &Self {
        let length_us = end_us - start_us;
        self.say(format!("every {pid} {} {start_us}000 {length_us}000 {period_us}000", core as u8))
    }

    /// New processes, 10 ms apart, each with one short 2D task.
    pub fn crowd(&self, pids: std::ops::Range<u32>) -> &Self {
        (0..).zip(pids).fold(self, |_, (index, pid)| {
            self.task_soon(
                pid,
                Core::TwoD,
                Duration::from_millis(10 * index),
                Duration::from_micros(50),
            )
        })
    }

    /// The value of the device's SPM counter. The real packets do not show partial renders.
    pub fn spm_pct(&self, pct: u32) -> &Self {
        self.say(format!("spm {pct}"))
    }

    /// How far the packets' clock is ahead of ours.
    pub fn clock_offset(&self, offset: Duration) -> &Self {
        self.say(format!("clock_offset {}", offset.as_nanos()))
    }

    /// At the next renderer task, adds 2,566 s to every core and starts that task at time 0.
    pub fn bogus_interval(&self) -> &Self {
        self.say("bogus".into())
    }

    pub fn lose_end_packets(&self, count: u32) -> &Self {
        self.say(format!("lose_ends {count}"))
    }

    pub fn list_no_counters(&self, is_empty: bool) -> &Self {
        self.say(format!("empty {}", u8::from(is_empty)))
    }

    pub fn init_code(&self, code: u32) -> &Self {
        self.say(format!("init_code {code}"))
    }

    /// `leak` for each reload that leaked, and `close` for each end of a connection.
    pub fn calls(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.0.path().join("script.log")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }
}
