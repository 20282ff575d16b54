//! Recording and the sampler thread, through the calls that an app makes, on scripted time.

use std::cell::Cell;
use std::sync::{Arc, Barrier, mpsc};

use serde_json::{Value, json};
use tilescope_sampler::clock::{self, MILLISECOND_NS, SECOND_NS};
use tilescope_sampler::model::{CounterInfo, Role, WHOLE};
use tilescope_sampler::recording::{self, Block, FrameRecorder, FrameWork, MAX_THREADS};
use tilescope_sampler::session::{self, Options, Sampler};
use tilescope_sampler::settings::Settings;
use tilescope_sampler::sources::{Report, Source, SourceEntry};
use tilescope_sampler::{block, counter, mark};
use tilescope_testkit::heap::Counting;
use tilescope_testkit::{in_own_process, wait_for};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn in_session(test: impl FnOnce()) {
    in_own_process(&[], || {
        clock::script(SECOND_NS);
        assert!(session::start(Settings::new()));
        test();
    });
}

fn pass_ms(ms: u64) {
    clock::script(clock::now_ns() + ms * MILLISECOND_NS);
}

fn summary() -> Value {
    serde_json::from_str(&wait_for("the summary", session::summary).to_json()).unwrap()
}

fn blocks_seen(summary: &Value) -> u64 {
    summary["blocks"].as_array().unwrap().iter().map(|it| it["count"].as_u64().unwrap()).sum()
}

const MIB: isize = 1 << 20;

/// Fails if a second round of `work` keeps more memory than the first did.
fn assert_levels_off(slack_bytes: isize, mut work: impl FnMut()) {
    let mut round = || {
        work();
        // Long enough for the figures of the last second to be forgotten.
        for _ in 0..3 {
            pass_ms(2000);
            summary();
        }
        ALLOCATOR.live_bytes()
    };
    let (first, second) = (round(), round());
    assert!(second - first < slack_bytes, "{first} bytes grew to {second}");
}

#[test]
fn blocks_nest_and_counters_average() {
    in_session(|| {
        let feed = session::current().unwrap().subscribe();
        session::set("period_ms", 10_000).unwrap();
        summary();
        {
            block!("outer");
            pass_ms(1);
            block!("inner {}", 7);
            pass_ms(2);
        }
        [1.0, f64::NAN, 1.0, 10.0].iter().for_each(|value| counter!("load", *value, "kg"));
        mark!(String::from("done"));
        assert_eq!(
            summary()["blocks"],
            json!([
                {"name": "outer", "count": 1, "mean_ms": 3.0, "max_ms": 3.0},
                {"name": "inner 7", "count": 1, "mean_ms": 2.0, "max_ms": 2.0},
            ])
        );
        let batch = feed.try_iter().last().unwrap();
        assert_eq!(batch.spans.iter().map(|span| span.depth).collect::<Vec<_>>(), [1, 0]);
        assert_eq!(batch.marks[0].text, "done");
        let load = batch.samples.last().unwrap();
        assert_eq!((load.mean, load.min, load.max), (4.0, 1.0, 10.0));

        pass_ms(60_000);
        summary();
        let figures = session::figures();
        let held = figures.counters.iter().find(|counter| counter.name == "load").unwrap();
        assert_eq!((held.value, held.unit.as_str()), (Some(4.0), "kg"));
    });
}

#[test]
fn recording_allocates_nothing_after_a_threads_first_use() {
    in_session(|| {
        let mut frames = FrameRecorder::default();
        frames.present(1, FrameWork::default());
        let before = ALLOCATOR.allocations();
        for index in 0..1000 {
            block!("a new name {index}");
            counter!("counter {index}", index, "B");
            mark!("{index:>500}");
            frames.present(2 + index, FrameWork::default());
        }
        assert_eq!(ALLOCATOR.allocations(), before);
        assert!(blocks_seen(&summary()) > 0);
    });
}

#[test]
fn names_that_differ_in_one_byte_or_only_in_length_stay_apart() {
    in_session(|| {
        let endings = |length| ["", "\0", "a", "b"].map(|end| "n".repeat(length) + end);
        let names = Vec::from_iter((1..40).flat_map(endings));
        names.iter().chain(&names).for_each(|name| drop(Block::begin(name)));
        session::summary().unwrap();
        let figures = session::figures();
        let seen = figures.blocks.iter().map(|block| (&block.name, block.count));
        assert!(seen.eq(names.iter().map(|name| (name, 2))));
    });
}

#[test]
fn switching_off_and_on_inside_a_block_keeps_the_nesting() {
    in_session(|| {
        let kept = Block::begin("kept");
        recording::set_recording(false);
        recording::skip_block();
        mark!("{}", Cell::new(None::<u8>).get().expect("nothing is evaluated while off"));
        recording::set_recording(true);
        assert!(recording::end_block());
        pass_ms(5);
        drop(kept);
        assert!(!recording::end_block());
        assert_eq!(
            summary()["blocks"],
            json!([{"name": "kept", "count": 1, "mean_ms": 5.0, "max_ms": 5.0}])
        );
    });
}

#[test]
fn a_million_names_leave_memory_flat_and_are_counted() {
    in_session(|| {
        let mut names = 0..;
        // On a busy machine the second round may need more of the spare rings than the first.
        assert_levels_off(9 * MIB, || {
            names
                .by_ref()
                .take(500_000)
                .for_each(|number| drop(Block::begin(&format!("n{number}"))))
        });
        let summary = summary();
        let named = summary["blocks"].as_array().unwrap().len() as u64 - 1;
        assert_eq!(summary["dropped_events"], 1_000_000 - named);
    });
}

#[test]
fn a_full_ring_loses_whole_blocks_counts_them_and_keeps_the_frames() {
    in_session(|| {
        let mut frames = FrameRecorder::default();
        // The first flood may not have needed all the spare rings.
        assert_levels_off(9 * MIB, || {
            block!("flood");
            for _ in 0..1_000_000 {
                block!("drop");
            }
            frames.present(clock::now_ns(), FrameWork::default());
        });
        let summary = summary();
        assert_eq!(blocks_seen(&summary) + summary["dropped_events"].as_u64().unwrap(), 2_000_002);
        assert_eq!((&summary["blocks"][0]["count"], &summary["frames"]), (&json!(2), &json!(2)));
    });
}

#[test]
fn short_threads_that_exit_inside_a_block_leave_memory_flat() {
    struct RecordsWhenDropped;
    impl Drop for RecordsWhenDropped {
        fn drop(&mut self) {
            block!("in a destructor");
        }
    }
    thread_local!(static LATE: RecordsWhenDropped = const { RecordsWhenDropped });
    in_session(|| {
        assert_levels_off(MIB, || {
            for _ in 0..5000 {
                let work = || {
                    LATE.with(|_| ());
                    std::mem::forget(Block::begin("never ends"));
                    block!("ends");
                };
                std::thread::spawn(work).join().unwrap();
            }
        });
        let summary = summary();
        assert_eq!(blocks_seen(&summary) + summary["dropped_events"].as_u64().unwrap(), 30_000);
        assert!(!summary["blocks"].to_string().contains("never ends"));
    });
}

#[test]
fn threads_past_the_limit_are_counted_as_loss() {
    in_session(|| {
        let barrier = Arc::new(Barrier::new(MAX_THREADS + 10));
        let spawn = |barrier: Arc<Barrier>| {
            std::thread::spawn(move || {
                drop(Block::begin("one"));
                barrier.wait();
            })
        };
        let threads: Vec<_> = (0..MAX_THREADS + 10).map(|_| spawn(barrier.clone())).collect();
        threads.into_iter().for_each(|thread| thread.join().unwrap());
        let summary = summary();
        assert_eq!(
            (blocks_seen(&summary), &summary["dropped_events"]),
            (MAX_THREADS as u64, &json!(10))
        );
    });
}

#[test]
fn idle_threads_cost_no_frame() {
    in_session(|| {
        let barrier = Barrier::new(MAX_THREADS + 11);
        let idle = || {
            drop(Block::begin("once"));
            (0..2).for_each(|_| _ = barrier.wait());
        };
        std::thread::scope(|scope| {
            (0..MAX_THREADS + 10).for_each(|_| _ = scope.spawn(idle));
            barrier.wait();
            let mut frames = FrameRecorder::default();
            (1..=50)
                .for_each(|number| frames.present(clock::now_ns() + number, FrameWork::default()));
            barrier.wait();
        });
        assert_eq!(summary()["frames"], 50);
    });
}

#[test]
fn a_sudden_frame_of_10_000_blocks_with_long_names_loses_none() {
    in_session(|| {
        let name = "n".repeat(200);
        session::set("period_ms", 10_000).unwrap();
        summary();
        let outer = Block::begin("outer");
        (0..10_000).for_each(|_| drop(Block::begin(&name)));
        drop(outer);
        let summary = summary();
        assert_eq!((blocks_seen(&summary), &summary["dropped_events"]), (10_001, &json!(0)));
    });
}

#[test]
fn a_reset_leaves_the_start_up_out_of_the_window_but_not_the_summary() {
    in_session(|| {
        let mut frames = FrameRecorder::default();
        let mut present = |count, each_ms| {
            for _ in 0..count {
                pass_ms(each_ms);
                frames.present(clock::now_ns(), FrameWork::default());
            }
        };
        present(101, 1);
        session::reset_statistics();
        present(100, 20);
        assert_eq!(summary()["frames"], 201);
        let window = session::figures().window;
        assert_eq!((window.fps, window.seconds, window.frames), (Some(50.0), 2.0, 100));

        pass_ms(5000);
        summary();
        assert_eq!(session::figures().fps, Some(0.0));
    });
}

#[test]
fn the_summary_is_written_at_exit_and_a_bad_setting_costs_one_message() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Summary.json");
    let variable = format!("colour=red, SUMMARY={} ,view=huge,", path.display());
    let stderr = in_own_process(&[("TILESCOPE", &variable)], || {
        session::start(Settings::new().with("summary", "/overridden/by/the/variable").unwrap());
        block!("before exit");
    });
    if let Some(stderr) = stderr {
        let written: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        assert_eq!(
            (&written["version"], &written["blocks"][0]["name"]),
            (&json!(1), &json!("before exit"))
        );
        assert!(written["fps"].is_null() && written["absent"]["fps"].is_string());
        let lines: Vec<_> = stderr.lines().collect();
        assert!(
            lines.len() == 2
                && lines[0].contains("\"colour\"")
                && lines[1].contains("off, hud, full"),
            "{stderr}"
        );
    }
}

#[test]
fn an_app_can_forbid_the_variable() {
    in_own_process(&[("TILESCOPE", "blocks=off")], || {
        session::start(Settings::new().ignore_environment());
        assert!(recording::is_recording());
    });
}

#[test]
fn a_stuck_source_and_a_faulty_one_hold_up_nothing_else() {
    struct Scripted<F>(F);
    impl<F: FnMut(&mut Report)> Source for Scripted<F> {
        fn poll(&mut self, report: &mut Report) {
            self.0(report);
        }
    }
    let (release, stuck) = mpsc::channel::<()>();
    let healthy = |report: &mut Report| {
        report.add(
            None,
            CounterInfo::new("healthy", "answer", "", Role::Other, ""),
            WHOLE,
            Ok(42.0),
        );
    };
    let sources = vec![
        SourceEntry::new("stuck", |_| Scripted(move |_: &mut Report| _ = stuck.recv())),
        SourceEntry::new("faulty", |_| Scripted(|_: &mut Report| panic!("on purpose"))),
        SourceEntry::new("healthy", move |_| Scripted(healthy)),
    ];
    let sampler = Sampler::start(Options { sources, ..Options::default() }).unwrap();
    let feed = sampler.subscribe();
    let answers =
        feed.iter().filter(|batch| batch.samples.iter().any(|sample| sample.mean == 42.0));
    assert_eq!(answers.take(3).count(), 3);
    drop(release);
    sampler.stop();
    assert!(feed.iter().count() < 300, "the feed ends when the sampler stops");
}
