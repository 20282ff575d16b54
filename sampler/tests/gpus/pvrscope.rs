//! What `top` does not show of PVRScope: spans and events.

use std::process::Command;
use std::time::Duration;

use tilescope_sampler::clock::{self, MILLISECOND_NS};
use tilescope_sampler::model::{Batch, Catalog, Engine, EventKind, Role, SpanKind, WHOLE};
use tilescope_sampler::session::{Feed, Options, Sampler};
use tilescope_sampler::settings::Setting;
use tilescope_sampler::sources::{self, Context, Report};
use tilescope_testkit::pvrscope::{Core, Generation, PvrScope};
use tilescope_testkit::{in_own_process, output_of, wait_for};

struct Run {
    double: PvrScope,
    sampler: Sampler,
    feed: Feed,
    catalog: Catalog,
}

impl Run {
    /// Runs `test` in a process of its own, with the library found among its symbols.
    fn with(test: impl FnOnce(Run)) {
        in_own_process(&[("PVRSCOPE_LIBRARY", "")], || {
            let double = PvrScope::build(Generation::E);
            double.every(7, Core::Renderer, 1000, [0, 400]);
            let flags = libc::RTLD_NOW | libc::RTLD_GLOBAL;
            #[allow(unsafe_code)]
            // SAFETY: the library has no start-up code.
            let library =
                unsafe { libloading::os::unix::Library::open(Some(double.library()), flags) }
                    .unwrap();
            let mut options = Options::default();
            options.sources.retain(|source| source.name == "pvrscope");
            let sampler = Sampler::start(options).unwrap();
            let feed = sampler.subscribe();
            let mut run = Self { double, sampler, feed, catalog: Catalog::default() };
            run.until("a load", |catalog, batch| renderer_pct(catalog, batch, WHOLE));
            // An app may unload its own copy at any time.
            drop(library);
            test(run);
        });
    }

    fn until<T>(&mut self, what: &str, check: impl Fn(&Catalog, &Batch) -> Option<T>) -> T {
        wait_for(what, || {
            let batch = self.feed.recv().unwrap();
            batch.definitions.iter().for_each(|it| _ = self.catalog.apply(it));
            assert!(batch.samples.iter().all(|it| it.mean != 99.25), "a first reading was kept");
            check(&self.catalog, &batch)
        })
    }
}

/// The hardware's figure for the device, or that from tasks for a process. NaN is a gap.
fn renderer_pct(catalog: &Catalog, batch: &Batch, pid: u32) -> Option<f64> {
    let mut samples = batch.samples.iter().filter(|sample| {
        let info = &catalog.counters[&sample.counter].info;
        info.role == Role::Load(Engine::Renderer)
            && (pid != WHOLE || info.name == "Renderer active")
    });
    samples.find(|sample| sample.pid == pid).map(|sample| sample.mean)
}

fn has_event(batch: &Batch, kind: EventKind) -> bool {
    batch.events.iter().any(|event| event.kind == kind)
}

#[test]
fn a_bogus_interval_is_a_gap_and_a_loss_and_the_next_sample_is_right() {
    Run::with(|mut run| {
        for pid in [WHOLE, 7] {
            run.double.bogus_interval();
            run.until("the gap", |catalog, batch| {
                let pct = renderer_pct(catalog, batch, pid)?;
                assert!(pct.is_nan() || pct <= 100.0, "{pct}");
                assert!(pid != WHOLE || pct.is_nan() == has_event(batch, EventKind::DataLoss));
                pct.is_nan().then_some(())
            });
            let next = run.until("the next", |catalog, batch| renderer_pct(catalog, batch, pid));
            assert!((next - 40.0).abs() < 1.0, "{next} for {pid}");
            run.until("calm", |catalog, batch| {
                renderer_pct(catalog, batch, 7).filter(|it| *it > 0.0)
            });
        }
    });
}

#[test]
fn a_group_is_switched_while_running_and_that_is_an_event() {
    Run::with(|mut run| {
        run.sampler.change(Setting::CounterGroup(1)).unwrap();
        run.until("the event", |_, it| has_event(it, EventKind::CounterGroupChange).then_some(()));
        let overdraw = run.until("its counter", |catalog, batch| {
            let counter = catalog.counters.values().find(|it| it.info.name == "Overdraw")?;
            let sample = batch.samples.iter().find(|sample| sample.counter == counter.id)?;
            Some((sample.mean, counter.info.groups.clone()))
        });
        assert_eq!(overdraw, (8.0, vec![1]));
        assert_eq!(run.catalog.sources["pvrscope"].counter_group, Some(1));

        run.sampler.change(Setting::CounterGroup(9)).unwrap();
        run.until("the advice", |catalog, _| {
            catalog.sources["pvrscope"].remedy.ends_with("use one of 0, 1, 2").then_some(())
        });
    });
}

#[test]
fn a_task_becomes_a_span_on_our_clock_with_its_process() {
    Run::with(|mut run| {
        run.double.clock_offset(Duration::from_secs(5000));
        run.until("the offset", |catalog, _| {
            let error_ns = catalog.sources["pvrscope"].clock_offset_ns + 5_000_000_000_000;
            (error_ns.abs() < 1_000_000).then_some(())
        });
        let start_ns = clock::now_ns() + 50 * MILLISECOND_NS;
        run.double.task(8, Core::Tiler, start_ns, Duration::from_millis(250));
        let span = run.until("the span", |_, it| it.spans.iter().find(|it| it.owner == 8).copied());
        assert_eq!((span.kind, span.engine), (SpanKind::Task, Engine::Tiler));
        assert!(span.start_ns.abs_diff(start_ns) < 5 * MILLISECOND_NS);
        assert!(span.duration_ns().abs_diff(250 * MILLISECOND_NS) < 2000);

        run.double.task_soon(9, Core::Tiler, Duration::ZERO, Duration::from_millis(1));
        run.until("a new list", |_, it| has_event(it, EventKind::CounterReorder).then_some(()));
    });
}

#[test]
fn lost_packets_are_counted_and_the_library_is_closed_at_the_end() {
    Run::with(|mut run| {
        run.double.lose_end_packets(3);
        run.until("the count", |catalog, _| (catalog.sources["pvrscope"].lost == 3).then_some(()));
        run.sampler.stop();
        wait_for("the close", || (run.double.calls() == ["close"]).then_some(()));
    });
}

/// Polls until the device, or the crowd's last process, has a frame rate.
fn poll_until_fps_of(pid: u32) {
    let entry = sources::all().into_iter().find(|entry| entry.name == "pvrscope").unwrap();
    let mut source = (entry.open)(Context::new(&[], false));
    source.select_counter_group(1);
    let mut polls = 0;
    wait_for("a frame rate", || {
        let mut report = Report::new(0, clock::now_ns());
        source.drain();
        source.poll(&mut report);
        polls += 1;
        let has_fps = report.readings.iter().any(|it| (it.info.role, it.pid) == (Role::Fps, pid));
        (has_fps && polls > 5).then_some(())
    });
}

#[test]
fn valgrind_finds_no_invalid_access_while_200_processes_appear() {
    const AWAITED_PID: &str = "TILESCOPE_TEST_AWAITED_PID";
    if let Ok(pid) = std::env::var(AWAITED_PID) {
        return poll_until_fps_of(pid.parse().unwrap());
    }
    for (generation, pid) in [(Generation::A, WHOLE), (Generation::E, 5199)] {
        let double = PvrScope::build(generation);
        double.every(7, Core::Renderer, 16_000, [0, 9000]).every(8, Core::Tiler, 16_000, [0, 900]);
        let output = output_of(
            Command::new("valgrind")
                .args(["--quiet", "--error-exitcode=99"])
                .arg(std::env::current_exe().unwrap())
                .args([std::thread::current().name().unwrap(), "--exact"])
                .env("PVRSCOPE_LIBRARY", double.crowd(5000..5200).library())
                .env(AWAITED_PID, pid.to_string()),
        );
        assert!(output.contains("1 passed"), "{output}");
        assert_eq!(double.calls().last().unwrap(), "close");
    }
}
