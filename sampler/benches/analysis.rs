//! What the analysis costs the sampler thread, as a share of the time that its batches cover.

use std::hint::black_box;

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::clock::MILLISECOND_NS;
use tilescope_sampler::model::{Batch, Frame, Span};
use tilescope_sampler::os;
use tilescope_testkit::{shuffled_rounds, spread_text};

const BLOCKS_A_FRAME: u64 = 1000;
const FRAME_NS: u64 = 16_666_667;

/// Six frames, the last of which takes `extra_ns` longer.
fn batch(start_ns: u64, names: u64, extra_ns: u64) -> Batch {
    let mut batch = Batch { start_ns, end_ns: start_ns, ..Batch::default() };
    for duration_ns in [0, 0, 0, 0, 0, extra_ns].map(|extra_ns| FRAME_NS + extra_ns) {
        let block_ns = duration_ns / BLOCKS_A_FRAME;
        batch.spans.extend((0..BLOCKS_A_FRAME).map(|index| {
            let (start_ns, name) = (batch.end_ns + index * block_ns, (index % names) as u32);
            Span { start_ns, end_ns: start_ns + block_ns, name, owner: 1, ..Span::default() }
        }));
        batch.end_ns += duration_ns;
        let (end_ns, cpu_ns) = (batch.end_ns, duration_ns);
        batch.frames.push(Frame { tid: 1, end_ns, duration_ns, cpu_ns, ..Frame::default() });
    }
    batch
}

/// Over five minutes of frames, with a hitch each second if it has a length.
fn core_pct((names, hitch_ms): (u64, u64)) -> f64 {
    let (mut analysis, mut cpu_ns) = (Analysis::default(), 0);
    for index in 0..3000 {
        let extra_ns = if index % 10 == 9 { hitch_ms * MILLISECOND_NS } else { 0 };
        let batch = batch(analysis.now_ns, names, extra_ns);
        let start_ns = os::thread_cpu_ns();
        analysis.push(&batch);
        black_box(analysis.all_figures().of(None));
        cpu_ns += os::thread_cpu_ns() - start_ns;
    }
    assert_eq!(analysis.all_figures().of(None).hitches.is_empty(), hitch_ms == 0);
    100.0 * cpu_ns as f64 / analysis.now_ns as f64
}

fn main() {
    const CASES: [(u64, u64); 3] = [(20, 0), (20, 100), (1000, 100)];
    let rounds: [_; CASES.len()] = shuffled_rounds(5, |case| core_pct(CASES[case]));
    println!("| Analysis of 1,000 blocks a frame at 60 FPS | % of a core |\n|---|---:|");
    for ((names, hitch_ms), pcts) in CASES.into_iter().zip(rounds) {
        println!("| {names} names, {hitch_ms} ms of hitch a second | {} |", spread_text(pcts));
    }
}
