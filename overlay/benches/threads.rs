//! What Tilescope's own threads take of a core, with default settings, in an app at 60 FPS.

#![allow(unsafe_code)]

use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Block, Overlay, Target};
use tilescope_testkit::egl::{self, Context};
use tilescope_testkit::{median, shuffled_rounds, spread_text};

const FRAME: Duration = Duration::from_nanos(16_666_667);
const BLOCKS_A_FRAME: [usize; 3] = [0, 1000, 10_000];

/// The CPU time so far of the sampler, of the UI, of the watcher of late frames, and of the sources.
fn cpu_ns() -> [f64; 4] {
    let mut totals_ns = [0.0; 4];
    for thread in std::fs::read_dir("/proc/self/task").unwrap() {
        let read = |file| std::fs::read_to_string(thread.as_ref().unwrap().path().join(file));
        let group = match read("comm").unwrap_or_default().trim().strip_prefix("ts-") {
            Some("sampler") => 0,
            Some("ui") => 1,
            Some("stacks") => 2,
            Some(_) => 3,
            None => continue,
        };
        let statistics = read("schedstat").unwrap();
        totals_ns[group] += statistics.split(' ').next().unwrap().parse::<f64>().unwrap();
    }
    totals_ns
}

/// The blocks have fifty names, nest two deep, and come in one burst.
fn play(context: &Context, overlay: &mut Overlay, blocks: usize, frames: u32) {
    let names = Vec::from_iter((0..50).map(|index| format!("update_system_{index}")));
    let start = Instant::now();
    for frame in 1..=frames {
        overlay.begin_frame();
        for group in names.chunks(10).cycle().take(blocks / 10) {
            let _outer = Block::begin(&group[0]);
            group[1..].iter().for_each(|name| drop(Block::begin(name)));
        }
        context.clear([0.0; 4]);
        overlay.draw(Target::window(context.size_px[0], context.size_px[1]));
        // SAFETY: the context is current.
        unsafe { context.gl.finish() };
        std::thread::sleep((frame * FRAME).saturating_sub(start.elapsed()));
    }
}

fn dropped_events() -> u64 {
    tilescope::summary().unwrap().dropped_events()
}

fn main() {
    let context = Context::new([800, 480]);
    // SAFETY: the context stays current to the end.
    let mut overlay = unsafe { Overlay::new(egl::get_proc_address) };
    let mut steady_drops = 0;
    let rounds_pct: [_; 3] = shuffled_rounds(5, |which| {
        play(&context, &mut overlay, BLOCKS_A_FRAME[which], 120);
        let (before_ns, dropped_before, start) = (cpu_ns(), dropped_events(), Instant::now());
        play(&context, &mut overlay, BLOCKS_A_FRAME[which], 240);
        let (after_ns, elapsed_ns) = (cpu_ns(), start.elapsed().as_nanos() as f64);
        steady_drops += dropped_events() - dropped_before;
        [0, 1, 2, 3].map(|group| 100.0 * (after_ns[group] - before_ns[group]) / elapsed_ns)
    });
    println!(
        "\n| Blocks a frame | Sampler | UI | Late frames | Sources | All |\n|---|---|---|---|---|---|"
    );
    for (blocks, rounds) in BLOCKS_A_FRAME.iter().zip(rounds_pct) {
        let each = [0, 1, 2, 3].map(|group| median(rounds.iter().map(|it| it[group]).collect()));
        let each = String::from_iter(each.map(|pct| format!(" {pct:.2} % |")));
        let all = spread_text(rounds.iter().map(|round| round.iter().sum()).collect());
        println!("| {blocks} |{each} {all} % |");
    }
    let step_drops = dropped_events() - steady_drops;
    println!("\nEvents dropped: {steady_drops} while steady, {step_drops} as the rate jumped");
}
