//! Figures past the wrap of 32 bits of milliseconds, at 49.7 days, and of an event's 52 bits of
//! ticks, at 52.1.

use serde_json::{Value, json};
use tilescope::{Cause, Settings};
use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::model::{Engine, Frame, Role};
use tilescope_sampler::recording::{FrameRecorder, FrameWork};
use tilescope_sampler::{capture, recording, session};
use tilescope_testkit::in_own_process;

use crate::*;

const MINUTE_NS: u64 = 60 * SECOND_NS;
const HITCH_NS: u64 = 100 * MILLISECOND_NS;

/// An app that spends a quarter of each frame in one block, and a twentieth in the tiler.
struct App {
    frames: FrameRecorder,
    feed: session::Feed,
    /// It takes the same batches, but the frames' CPU time is scripted too.
    cpu_bound: Analysis,
    capture: std::path::PathBuf,
}

impl App {
    fn frame(&mut self, duration_ns: u64) {
        recording::tiler_time(duration_ns / 20);
        timed_block("physics", duration_ns / 4);
        pass(duration_ns / 4 * 3);
        self.frames.present(clock::now_ns(), FrameWork::default());
    }

    /// Waits until the tiler's load is known up to now.
    fn settle(&mut self) {
        let mut is_known = false;
        while !is_known {
            flush();
            for delivery in self.feed.try_iter() {
                let mut batch = (**delivery).clone();
                for frame in &mut batch.frames {
                    *frame =
                        Frame { cpu_ns: frame.duration_ns, sleeps: 0, preemptions: 0, ..*frame };
                }
                self.cpu_bound.push(&batch);
                is_known |= batch.samples.iter().any(|sample| {
                    let role = self.cpu_bound.catalog.counters[&sample.counter].info.role;
                    role == Role::Load(Engine::Tiler) && sample.end_ns == clock::now_ns()
                });
            }
        }
        // A source that is still to answer would read the clock in the middle of the next frames.
        meters::wait_for_quiet();
    }

    /// Eleven seconds at 50 FPS, with a hitch in every other one, and then the summary.
    fn check_live_figures(&mut self) -> Value {
        tilescope::reset_statistics();
        for second in 0..11 {
            let has_hitch = second % 2 == 1;
            self.frame(if has_hitch { HITCH_NS } else { FRAME_NS });
            (0..if has_hitch { 45 } else { 49 }).for_each(|_| self.frame(FRAME_NS));
            self.settle();
        }
        let figures = tilescope::figures();
        assert_eq!((figures.fps, figures.frame_ms), (Some(50.0), Some(20.0)));
        let window = figures.window;
        assert_eq!((window.frames, window.seconds, window.max_ms), (530, 11.0, Some(100.0)));
        assert_near(window.p50_ms, 20.0, 1e-3);
        assert_near(figures.load_pct.tiler, 5.0, 1e-12);
        let block = &figures.blocks[0];
        assert_eq!((block.count, block.mean_ms, block.max_ms), (50, 5.0, 5.0));
        let hitches = self.cpu_bound.all_figures().of(None).hitches.clone();
        let hitches = hitches.iter().map(|it| (it.cause, it.count, it.worst_ms, it.period_s));
        // The fifth still waits for its verdict.
        assert_eq!(Vec::from_iter(hitches), [(Cause::Cpu, 4, 100.0, Some(2.0))]);

        // Loads count towards the summary once a frame follows them.
        self.frame(FRAME_NS);
        self.settle();
        let summary = json(&flush());
        tilescope::shutdown();
        let mut replay = Analysis::default();
        capture::open(&self.capture).unwrap().for_each(|batch| replay.push(&batch));
        let replayed = json(&replay.summary());
        for key in ["frames", "seconds", "fps", "frame_ms", "blocks", "hitches", "dropped_events"] {
            assert_eq!(replayed[key], summary[key], "{key}");
        }
        // A real period that ends while the script races through a day can cost that day's load.
        let share = if summary["seconds"].as_f64() > Some(86_400.0) { 0.02 } else { 1e-12 };
        for summary in [&summary, &replayed] {
            assert_near(summary["load_pct"]["tiler"].as_f64(), 5.0, share);
        }
        summary
    }
}

#[track_caller]
fn assert_near(figure: Option<f64>, expected: f64, share: f64) {
    assert!((figure.unwrap() / expected - 1.0).abs() <= share, "{figure:?} is not {expected}");
}

fn with_app(start_ns: u64, test: impl FnOnce(&mut App)) {
    in_own_process(&[], || {
        clock::script(start_ns);
        let folder = tempfile::tempdir().unwrap();
        let capture = folder.path().join("run.tsc");
        let settings = Settings::new().with("record", capture.display()).unwrap();
        assert!(tilescope::start(settings.with("period_ms", 1000).unwrap()));
        session::set_renderer("llvmpipe".into(), String::new());
        let (feed, cpu_bound) = (session::current().unwrap().subscribe(), Analysis::default());
        let mut app = App { frames: FrameRecorder::default(), feed, cpu_bound, capture };
        app.frames.present(start_ns, FrameWork::default());
        app.settle();
        test(&mut app);
    });
}

/// The run was `minutes` frames of a minute each, and then those of the live check.
fn check_summary(summary: &Value, minutes: u64) {
    let (frames, seconds) = (minutes + 531, (minutes * 60) as f64 + 11.02);
    assert_eq!((&summary["frames"], &summary["dropped_events"]), (&json!(frames + 1), &json!(0)));
    assert_eq!(summary["blocks"][0]["count"], frames);
    assert_near(summary["seconds"].as_f64(), seconds, 1e-15);
    assert_near(summary["fps"].as_f64(), frames as f64 / seconds, 1e-15);
    assert_near(summary["blocks"][0]["mean_ms"].as_f64(), 250.0 * seconds / frames as f64, 1e-15);
}

#[test]
fn a_process_that_starts_as_milliseconds_wrap() {
    with_app((1 << 32) * MILLISECOND_NS - 5 * SECOND_NS - 1, |app| {
        check_summary(&app.check_live_figures(), 0);
    });
}

#[test]
fn a_process_that_starts_as_ticks_wrap() {
    with_app((1 << 52) - 10 * SECOND_NS - 1, |app| check_summary(&app.check_live_figures(), 0));
}

#[test]
fn a_process_that_has_run_for_53_days() {
    with_app(SECOND_NS + 1, |app| {
        for _ in 0..53 {
            (0..DAY_NS / MINUTE_NS).for_each(|_| app.frame(MINUTE_NS));
            app.settle();
        }
        check_summary(&app.check_live_figures(), 53 * DAY_NS / MINUTE_NS);
    });
}
