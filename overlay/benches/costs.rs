//! What Tilescope's calls cost the thread that makes them, each beside a baseline in the same run.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Overlay, Target, View};
use tilescope_sampler::os::thread_cpu_ns;
use tilescope_testkit::egl::{self, Context};

const ROUNDS: usize = 101;

/// The median time of one call of each, from rounds that take turns.
fn compare(calls: u32, mut pair: [&mut dyn FnMut(); 2]) -> [f64; 2] {
    let mut rounds_ns = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        for which in [round % 2, 1 - round % 2] {
            let start = Instant::now();
            (0..calls).for_each(|_| pair[which]());
            rounds_ns[which].push(start.elapsed().as_nanos() as f64 / f64::from(calls));
            // The sampler gets time to empty the ring, as it would between frames.
            std::thread::sleep(Duration::from_millis(4));
        }
    }
    rounds_ns.map(median)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn print(what: &str, baseline: &str, [ours_ns, baseline_ns]: [f64; 2]) {
    let ratio = ours_ns / baseline_ns;
    println!("| {what} | {ours_ns:.0} ns | {baseline}, {baseline_ns:.0} ns | {ratio:.2} |");
}

fn blocks() {
    let mut block = || {
        tilescope::block!("physics");
    };
    let mut clock_pair = || _ = black_box((Instant::now(), Instant::now()));
    print("A block", "two `Instant::now()`", compare(500, [&mut block, &mut clock_pair]));
    tilescope::set_recording(false);
    print(
        "A block while recording is off",
        "the same",
        compare(500, [&mut block, &mut clock_pair]),
    );
    tilescope::set_recording(true);
}

/// Draws of no vertex, so that the driver's own share is as small as can be.
fn hooked_calls(what: &str, context: &Context, timed: &glow::Context) {
    // SAFETY: the context is current.
    let draw = |gl: &glow::Context| unsafe { gl.draw_arrays(glow::POINTS, 0, 0) };
    print(what, "unhooked", compare(200, [&mut || draw(timed), &mut || draw(&context.gl)]));
}

/// The CPU time of a frame of one clear with the overlay's calls, and without.
fn frames(context: &Context, overlay: &mut Overlay) -> [f64; 2] {
    let target = Target::window(context.size_px[0], context.size_px[1]);
    overlay.wait_for_picture(target);
    let mut frames_ns = [Vec::new(), Vec::new()];
    for number in 0..1000 {
        let (start_ns, is_bare) = (thread_cpu_ns(), number / 50 % 2 == 1);
        if !is_bare {
            overlay.begin_frame();
        }
        context.clear([0.0; 4]);
        if !is_bare {
            overlay.draw(target);
        }
        // SAFETY: the context is current.
        unsafe { context.gl.finish() };
        frames_ns[usize::from(is_bare)].push((thread_cpu_ns() - start_ns) as f64);
        std::thread::sleep(Duration::from_millis(2));
    }
    frames_ns.map(median)
}

fn main() {
    let context = Context::new([640, 480]);
    // SAFETY: the context stays current to the end.
    let (mut overlay, timed) = unsafe {
        let loader = tilescope::timed_loader(egl::get_proc_address);
        (Overlay::new(egl::get_proc_address), glow::Context::from_loader_function_cstr(loader))
    };
    println!("\n| What | Cost | Beside | Ratio |\n|---|---|---|---|");
    blocks();
    // The hooks read the thread's CPU clock only once a frame has shown that this is llvmpipe.
    hooked_calls("A hooked draw, as on a GPU", &context, &timed);
    print("A frame of one clear, with the HUD", "with no overlay", frames(&context, &mut overlay));
    hooked_calls("A hooked draw on llvmpipe", &context, &timed);

    tilescope::set_view(View::Off);
    let mut hidden = || {
        overlay.begin_frame();
        overlay.draw(Target::window(640, 480));
    };
    let costs_ns = compare(50, [&mut hidden, &mut || _ = black_box(thread_cpu_ns())]);
    print("Both calls of a frame while hidden", "one read of the thread's CPU clock", costs_ns);
    assert_eq!(tilescope::figures().dropped_events, 0, "a lost event is cheaper than a kept one");
}
