//! How the time and memory of an export or a page grow with the length of the capture.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tilescope_sampler::capture::Writer;
use tilescope_sampler::clock::MILLISECOND_NS as MS;
use tilescope_sampler::model::*;
use tilescope_testkit::{median, ratio_text, shuffled_rounds};

const SHORT_BATCHES: u64 = 600;
const ROUNDS: usize = 5;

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

/// A run's seconds, and its peak memory in kB.
fn measure(path: &Path, arguments: &[&str]) -> (f64, f64) {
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
    (start.elapsed().as_secs_f64(), peak_kb as f64)
}

fn compare(what: &str, arguments: &[&str], captures: [&Path; 2]) {
    let [(long_s, long_kb), (short_s, short_kb)]: [(Vec<_>, Vec<_>); 2] =
        shuffled_rounds(ROUNDS, |which| measure(captures[which], arguments))
            .map(|runs| runs.into_iter().unzip());
    let (time, memory) = (ratio_text(&long_s, &short_s), ratio_text(&long_kb, &short_kb));
    let (seconds, peak_mb) = (median(long_s), median(long_kb) / 1e3);
    println!("| {what} | {seconds:.2} s | {time} | {peak_mb:.1} MB | {memory} |");
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let [short, long, hour] = [1, 10, 60].map(|minutes| {
        let path = folder.path().join(minutes.to_string());
        write(&path, minutes * SHORT_BATCHES);
        path
    });
    println!(
        "\n| What | Time | ÷ a minute's | Peak memory | ÷ a minute's |\n|---|---|---|---|---|"
    );
    for kind in ["raw", "user-timing", "counters", "trace"] {
        compare(&format!("`{kind}`, 10 minutes"), &["export", "--what", kind], [&long, &short]);
    }
    let page = folder.path().join("page.html");
    let report = ["report", "--html", page.to_str().unwrap()];
    measure(&hour, &report);
    let page_kb = page.metadata().unwrap().len() / 1000;
    compare(&format!("The page of an hour, {page_kb} kB"), &report, [&hour, &short]);
}
