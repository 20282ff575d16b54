//! What the tests of several crates share.

mod double;
pub mod egl;
mod gpu_tree;
pub mod heap;
pub mod hostile;
mod image;
pub mod installed;
mod kbase;
mod nvml;
pub mod patterns;
mod process;
pub mod pvrscope;
mod pvrtune;
mod recorded;
mod rounds;
mod touch_screen;
mod tracefs;
mod tree;
mod xvfb;

use std::time::{Duration, Instant};

pub use double::Script;
pub use image::Image;
pub use kbase::with_kbase;
pub use nvml::Nvml;
pub use process::{Running, output_of};
use proptest::test_runner::{Config, RngSeed};
pub use pvrtune::PvrTune;
pub use recorded::Recorded;
pub use rounds::{median, quantile, ratio_text, shuffled_rounds, spread_text};
pub use touch_screen::{Finger, TouchScreen};
pub use tree::Tree;
pub use xvfb::Xvfb;

const CHILD_MARKER: &str = "TILESCOPE_TEST_CHILD";

/// Property tests that are quick, and the same on every run.
pub fn seeded() -> Config {
    Config {
        cases: 128,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// Polls until `check` gives a value. The limit only turns a hang into a failure.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Runs the calling test in a process of its own, for tests of process-wide state. Returns the
/// child's stderr in the parent, and `None` in the child.
#[track_caller]
pub fn in_own_process(environment: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    if std::env::var_os(CHILD_MARKER).is_some() {
        test();
        return None;
    }
    let thread = std::thread::current();
    let output = process::this_program()
        .args([thread.name().expect("a test's thread has its name"), "--exact", "--nocapture"])
        .env_remove("TILESCOPE")
        .env(CHILD_MARKER, "1")
        .envs(environment.iter().copied())
        .output()
        .unwrap();
    let (stdout, stderr) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{}\n{stdout}\n{stderr}", output.status);
    assert!(stdout.contains("running 1 test"), "the child ran no test:\n{stdout}");
    Some(stderr.into_owned())
}
