//! Months of use, on a scripted clock. Each test has a process to itself.

#![allow(unsafe_code)]

mod coverage;
mod fifty_days;
mod full_tables;
mod host;
mod meters;
mod soak;

use tilescope_sampler::clock::{self, MILLISECOND_NS, SECOND_NS};
use tilescope_testkit::wait_for;

const DAY_NS: u64 = 86_400 * SECOND_NS;
const FRAME_NS: u64 = 20 * MILLISECOND_NS;

fn pass(duration_ns: u64) {
    clock::script(clock::now_ns() + duration_ns);
}

/// Waits until all that was recorded is in the figures and the feeds.
fn flush() -> tilescope::Summary {
    wait_for("the sampler", tilescope::summary)
}

fn json(summary: &tilescope::Summary) -> serde_json::Value {
    serde_json::from_str(&summary.to_json()).unwrap()
}

fn timed_block(name: &str, duration_ns: u64) {
    let _block = tilescope::Block::begin(name);
    pass(duration_ns);
}
