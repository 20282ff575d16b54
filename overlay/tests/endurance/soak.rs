//! Churns all that an app can, and checks that what the process holds levels off.
//!
//! `SOAK_MINUTES` makes it run for at least that long, with pauses; `make soak` sets it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Input, Overlay, Settings, Target};
use tilescope_sampler::capture;
use tilescope_sampler::model::Batch;
use tilescope_sampler::model::Request;
use tilescope_sampler::remote::{Address, Client, Wants};
use tilescope_testkit::egl::Context;
use tilescope_testkit::in_own_process;

use crate::coverage::Coverage;
use crate::host::Host;
use crate::meters::{
    Floors, counting_loader, cpu_time, in_passing_context, release_free_memory, wait_for_quiet,
};
use crate::*;

const SIZE_PX: [u32; 2] = [480, 272];
/// After this many rounds the views, sizes and contexts come again.
const CYCLE_ROUNDS: u64 = 6;
const ROUND_NS: u64 = DAY_NS / 2 * 5;
/// Enough of the amounts below to fill most tables, and the history.
const FILLING_ROUNDS: u64 = 30;
/// Enough for the first quarter to fill the slowest table: 1,024 programs, at one a round.
const LONG_QUARTER_CYCLES: u64 = 192;
/// Enough for an inspection to begin and end.
const FRAMES_A_ROUND: u64 = 12;
const THREADS_A_ROUND: u64 = 50;
const TARGETS_A_ROUND: u64 = 400;
const SPANS_A_ROUND: u64 = 3000;
const MARKS_A_ROUND: u64 = 450;
const GLSL_BYTES_A_ROUND: usize = 60 << 10;
/// A point on each of the full view's first six tabs.
const TABS_X_PX: [f32; 6] = [35.0, 100.0, 165.0, 230.0, 290.0, 345.0];

struct Soak {
    round: u64,
    /// How many tabs, scales and rotations take turns. Each needs a cycle to load its glyphs.
    looks: u64,
    host: Host,
    program: glow::Program,
    overlay: Overlay,
    /// Outlives one context after another.
    roamer: Overlay,
    folder: PathBuf,
    coverage: Coverage,
}

fn new_overlay() -> Overlay {
    // SAFETY: a context is current whenever an overlay is called, and each is told of a new one.
    unsafe { Overlay::new(counting_loader) }
}

fn set(key: &str, value: impl ToString) {
    tilescope::set(key, value).unwrap();
}

fn start(folder: &Path) {
    let (socket, summary) = (folder.join("socket"), folder.join("summary.json"));
    let metrics = folder.join("metrics.prom");
    let settings = [
        ("listen", socket.to_str().unwrap()),
        ("summary", summary.to_str().unwrap()),
        ("metrics", metrics.to_str().unwrap()),
        ("hitch_dir", folder.to_str().unwrap()),
        ("hitch_limit_mb", "20"),
        ("period_ms", "1000"),
        ("gpu_blocks", "on"),
        ("shaders", "on"),
        ("view", "off"),
    ];
    let with = |settings: Settings, (key, value)| settings.with(key, value).unwrap();
    assert!(tilescope::start(settings.into_iter().fold(Settings::new(), with)));
}

fn frame(context: &Context, overlay: &mut Overlay, [width, height]: [u32; 2]) {
    overlay.begin_frame();
    overlay.begin_gpu_block("scene");
    context.clear([0.5; 4]);
    overlay.end_gpu_block();
    timed_block("frame", FRAME_NS);
    overlay.draw(Target::window(width, height));
    // Or the pool of timer queries would grow with the machine's load.
    // SAFETY: the context is current.
    unsafe { context.gl.finish() };
}

/// A frame with the newest picture in it.
fn show(context: &Context, overlay: &mut Overlay, size_px: [u32; 2]) {
    wait_for("a picture", || {
        overlay.wait_for_picture(Target::window(size_px[0], size_px[1]));
        overlay.begin_frame()
    });
    frame(context, overlay, size_px);
}

fn has_mark(batch: &Batch, text: &str) -> bool {
    batch.marks.iter().any(|mark| mark.text == text)
}

impl Soak {
    fn new(folder: &Path, looks: u64) -> Self {
        let host = Host::new(SIZE_PX);
        start(folder);
        let (program, folder) = (host.link("lasts"), folder.into());
        Self {
            round: 0,
            looks,
            host,
            program,
            overlay: new_overlay(),
            roamer: new_overlay(),
            folder,
            coverage: Coverage::default(),
        }
    }

    /// The cheap part of a round.
    fn fill(&mut self) {
        self.round += 1;
        self.churn_gl_objects();
        pass(ROUND_NS);
        for index in 0..FRAMES_A_ROUND {
            // The sampler takes inspections only from the surface that it has seen drawing most.
            if index == 3 {
                flush();
            }
            // A hitch for the flight recorder, with enough frames after it for a verdict.
            if index == FRAMES_A_ROUND / 2 {
                timed_block("stutter", 10 * FRAME_NS);
            }
            self.draw_badly();
            frame(&self.host.context, &mut self.overlay, SIZE_PX);
        }
        self.host.finish();
        flush();
        self.churn_threads_and_names();
    }

    fn round(&mut self) {
        let address = Address::Unix(self.folder.join("socket"));
        let mut client =
            wait_for("the socket", || Client::connect(&address, "", Wants::Batches).ok());
        let (capture, last_words) = (self.folder.join("round.tsc"), format!("{}", self.round));
        set("record", capture.display());

        let start_ns = clock::now_ns();
        self.fill();
        self.churn_views();

        // A client that has fallen behind misses batches.
        wait_for("the client's mark", || {
            client.request(Request::Mark(last_words.clone())).unwrap();
            flush();
            has_mark(&client.next().unwrap().unwrap(), &last_words).then_some(())
        });
        set("record", "off");
        let batches = Vec::from_iter(capture::open(&capture).unwrap());
        assert!(batches.iter().any(|batch| has_mark(batch, &last_words)));
        self.coverage.count_round(&batches, start_ns, &self.folder);
        std::fs::remove_file(capture).unwrap();
        drop(client);

        // Long enough for the recent figures and the flight recorder to let go of the round.
        pass(60 * SECOND_NS);
        flush();
    }

    /// Passes with a stall between them, so that there is advice to give.
    fn draw_badly(&self) {
        self.host.clear_and_draw(self.program);
        self.host.finish();
        self.host.clear_and_draw(self.program);
    }

    fn churn_gl_objects(&self) {
        self.host.use_once(&format!("{:GLSL_BYTES_A_ROUND$}", self.round));
        for index in 0..TARGETS_A_ROUND {
            self.host.draw_offscreen(self.program, self.round * TARGETS_A_ROUND + index);
        }
    }

    fn churn_threads_and_names(&self) {
        let round = self.round;
        for index in 0..THREADS_A_ROUND {
            let name = format!("job {round}.{index}");
            let thread = std::thread::Builder::new().name(name.clone()).spawn(move || {
                (0..4).for_each(|step| timed_block(&format!("{name}.{step}"), MILLISECOND_NS));
                tilescope::counter!(&name, round as f64);
            });
            thread.unwrap().join().unwrap();
        }
        (0..SPANS_A_ROUND).for_each(|_| timed_block("tick", 1000));
        (0..MARKS_A_ROUND).for_each(|index| tilescope::mark!("{round}.{index:190}"));

        flush();
        let (figures, job) = (tilescope::figures(), format!("job {round}.0"));
        let block = figures.blocks.iter().find(|block| block.name == format!("{job}.0"));
        assert_eq!(block.map(|it| (it.count, it.mean_ms)), Some((1, 1.0)), "in round {round}");
        let counter = figures.counters.iter().find(|counter| counter.name == job);
        assert_eq!(counter.and_then(|it| it.value), Some(round as f64));
    }

    fn churn_views(&mut self) {
        let (cycle, context) = (self.round / CYCLE_ROUNDS % self.looks, &self.host.context);
        let size_px = [240 + (self.round * 7 % 240) as u32, 172 + (self.round * 13 % 100) as u32];
        set("view", "hud");
        match self.round % CYCLE_ROUNDS {
            0 => {
                set("view", "full");
                show(context, &mut self.overlay, SIZE_PX);
                let (x, y) = (TABS_X_PX[cycle as usize % TABS_X_PX.len()], 12.0);
                assert!(self.overlay.input(Input::TouchDown { id: cycle, x, y }));
                assert!(self.overlay.input(Input::TouchUp { id: cycle, x, y }));
                show(context, &mut self.overlay, SIZE_PX);
            }
            1 => {
                in_passing_context(|| show(&Context::new(size_px), &mut self.roamer, size_px));
                self.roamer.context_lost();
                context.make_current();
            }
            2 => {
                let mut guest = new_overlay();
                show(context, &mut guest, size_px);
                guest.destroy();
            }
            3 => {
                set("scale", 0.5 + (cycle % 8) as f64 / 10.0);
                set("rotate", cycle % 4 * 90);
                show(context, &mut self.overlay, size_px);
                set("scale", 1);
                set("rotate", 0);
            }
            4 => tilescope::reset_statistics(),
            _ => {
                show(context, &mut self.overlay, size_px);
                self.explain();
            }
        }
        set("view", "off");
    }

    fn explain(&mut self) {
        assert!(tilescope::explain());
        wait_for("the explanation", || {
            self.overlay.begin_frame();
            self.host.clear_and_draw(self.program);
            pass(10 * FRAME_NS);
            self.overlay.draw(Target::window(SIZE_PX[0], SIZE_PX[1]));
            flush();
            (!tilescope::is_explaining()).then_some(())
        });
        let explanation = &json(&flush())["explanation"];
        assert_eq!(explanation["programs"].as_array().map(Vec::len), Some(1), "{explanation}");
    }

    fn restart(&mut self) {
        tilescope::shutdown();
        start(&self.folder);
        self.round();
    }
}

/// Runs whole cycles of rounds: `least_cycles` to a quarter, and more while `time` lasts.
fn measure(least_cycles: u64, time: Option<Duration>, mut round: impl FnMut()) -> Floors {
    let (mut floors, start) = (Floors::new(), Instant::now());
    for quarter in 0..4 {
        let has_time = || time.is_some_and(|time| start.elapsed() < time / 4 * (quarter + 1));
        for _ in (0..).take_while(|cycle| *cycle < least_cycles || has_time()) {
            for _ in 0..CYCLE_ROUNDS {
                let (round_start, cpu_before) = (Instant::now(), cpu_time());
                round();
                wait_for_quiet();
                if time.is_none() {
                    release_free_memory();
                } else if has_time() {
                    // A third of a core.
                    let due = 3 * (cpu_time() - cpu_before);
                    std::thread::sleep(due.saturating_sub(round_start.elapsed()));
                }
                floors.read(quarter as usize);
            }
        }
    }
    floors
}

#[test]
fn memory_descriptors_threads_and_gl_objects_level_off() {
    let minutes = std::env::var("SOAK_MINUTES").ok();
    let minutes = minutes.map(|it| it.parse::<u32>().expect("SOAK_MINUTES is a whole number"));
    let share = |tenths: u32| minutes.map(|minutes| Duration::from_secs(6) * minutes * tenths);
    // llvmpipe's threads can write to a fence that it has freed; see docs/endurance.md.
    let tables = in_own_process(&[("LP_NUM_THREADS", "0")], || {
        clock::script(SECOND_NS);
        let folder = tempfile::tempdir().unwrap();
        let mut soak = Soak::new(folder.path(), if minutes.is_some() { 24 } else { 2 });
        (0..FILLING_ROUNDS).for_each(|_| soak.fill());
        let least_cycles = if minutes.is_some() { LONG_QUARTER_CYCLES } else { 1 };
        // A new start frees everything, and would hide what one long session leaks.
        let session = measure(least_cycles, share(8), || soak.round());
        eprintln!("One session:\n\n{}", session.table());
        let restarts = measure(1, share(2), || soak.restart());
        eprintln!("A shutdown and a start in each round:\n\n{}", restarts.table());
        tilescope::shutdown();

        eprintln!("{:?}", soak.coverage);
        soak.coverage.check();
        assert!(session.days() > 50);
        // A short run ends before the heap has settled, and it can still gain a megabyte.
        let slack = if minutes.is_some() { 1 } else { 8 };
        let rising = Vec::from_iter(session.rising(slack).chain(restarts.rising(slack)));
        assert!(rising.is_empty(), "still rising: {rising:?}");
    });
    print!("{}", tables.unwrap_or_default());
}
