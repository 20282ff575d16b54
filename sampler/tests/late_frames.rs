//! The watcher on this process's own threads. It needs no GL, so it also runs under qemu-user. There,
//! perf is missing and `/proc` describes the emulator, so only a running thread gives a stack.

use std::hint::black_box;
use std::time::{Duration, Instant};

use tilescope_sampler::recording::{FrameRecorder, FrameWork};
use tilescope_sampler::settings::Settings;
use tilescope_sampler::{clock, session};
use tilescope_testkit::wait_for;

#[inline(never)]
fn decode_cover() {
    let start = Instant::now();
    while start.elapsed() < Duration::from_millis(300) {
        black_box(0);
    }
}

#[test]
fn the_function_that_computes_is_named() {
    assert!(session::start(Settings::new().ignore_environment().with("stacks", "signal").unwrap()));
    let mut frames = FrameRecorder::default();
    let stack = wait_for("the function", || {
        // qemu blocks signals now and then, and a thread that is seen so is never signalled again.
        session::set("stacks", "signal").unwrap();
        decode_cover();
        for _ in 0..40 {
            frames.present(clock::now_ns(), FrameWork::default());
            std::thread::sleep(Duration::from_millis(16));
        }
        let summary = session::summary()?;
        println!("{summary}");
        let mut culprits = summary.hitches().iter().map(|group| group.culprit.clone());
        Some(culprits.find(|it| it.function.as_deref() == Some("late_frames::decode_cover"))?.stack)
    });
    assert!(stack.iter().any(|name| name.starts_with("test::run_test")), "{stack:?}");
}
