//! How the time and memory of an export or a page grow with the length of the capture.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tilescope_sampler::capture::Writer;
use tilescope_sampler::clock::MILLISECOND_NS as MS;
use tilescope_sampler::model::*;

const SHORT_BATCHES: u64 = 600;

/// 60 FPS with 50 blocks a frame, and 20 counters.
fn write(path: &Path, batches: u64) {
    let mut catalog = Catalog::default();
    for id in 0..20 {
        let info = CounterInfo { name: format!("counter {id}").into(), ..CounterInfo::default() };
        catalog.apply(&Definition::Counter(Counter { id, device: None, info, absent: None }));
        catalog.apply(&Definition::Name(id, format!("block {id}").into()));
    }
    let mut writer = Writer::create(path, catalog).unwrap();
    for start_ns in (0..batches).map(|index| index * 100 * MS) {
        let end_ns = start_ns + 100 * MS;
        let sample =
            |counter| Sample { counter, pid: 0, start_ns, end_ns, mean: 1.5, min: 1.0, max: 2.0 };
        let duration_ns = 100 * MS / 6;
        let frame =
            |nth| Frame { end_ns: start_ns + nth * duration_ns, duration_ns, ..Frame::default() };
        let span = |nth: u32| {
            let start_ns = start_ns + u64::from(nth) * MS / 3;
            Span {
                start_ns,
                end_ns: start_ns + MS / 4,
                name: nth % 20,
                owner: 1,
                ..Span::default()
            }
        };
        let (samples, frames) = ((0..20).map(sample).collect(), (1..=6).map(frame).collect());
        let spans = (0..300).map(span).collect();
        writer
            .write(&Batch { start_ns, end_ns, samples, frames, spans, ..Batch::default() })
            .unwrap();
    }
}

fn peak_memory_kb(pid: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The quickest of three runs, and its peak memory.
fn measure(path: &Path, arguments: &[&str]) -> (Duration, u64) {
    let run = |_| {
        let start = Instant::now();
        let mut export = Command::new(env!("CARGO_BIN_EXE_tilescope"));
        export.args(arguments).arg(path);
        let mut child = export.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut peak_kb = 0;
        while child.try_wait().unwrap().is_none() {
            peak_kb = peak_memory_kb(child.id()).unwrap_or(peak_kb);
            std::thread::sleep(Duration::from_micros(500));
        }
        assert!(child.wait().unwrap().success());
        (start.elapsed(), peak_kb)
    };
    (0..3).map(run).min().unwrap()
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let [short, long, hour] = [1, 10, 60].map(|minutes| {
        let path = folder.path().join(minutes.to_string());
        write(&path, minutes * SHORT_BATCHES);
        path
    });
    let page = folder.path().join("page.html");
    let report = ["report", "--html", page.to_str().unwrap()];
    let [(_, short_kb), (time, hour_kb)] = [&short, &hour].map(|path| measure(path, &report));
    println!(
        "| A page, an hour against a minute | {time:.2?}, {} bytes, {hour_kb} kB against {short_kb} kB | memory {:.2}× |",
        page.metadata().unwrap().len(),
        hour_kb as f64 / short_kb as f64
    );
    for kind in ["raw", "user-timing", "counters", "trace"] {
        let export = ["export", "--what", kind];
        let [(short, short_kb), (long, long_kb)] =
            [&short, &long].map(|path| measure(path, &export));
        let (time, memory) = (long.div_duration_f64(short), long_kb as f64 / short_kb as f64);
        println!(
            "| Export `{kind}`, 10 minutes against 1 | {long:.2?} against {short:.2?}, \
             {long_kb} kB against {short_kb} kB | time {time:.1}×, memory {memory:.2}× |"
        );
    }
}
