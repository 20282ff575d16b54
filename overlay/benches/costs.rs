//! What hooked calls and a hidden overlay cost the thread that makes them, each beside a baseline.

#![allow(unsafe_code)]

use std::hint::black_box;
use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Overlay, Target, View};
use tilescope_testkit::egl::{self, Context};
use tilescope_testkit::{median, shuffled_rounds};

const ROUNDS: usize = 301;

/// Prints the median time of one call of each.
fn compare(what: &str, baseline: &str, calls: u32, pair: [&mut dyn FnMut(); 2]) {
    let rounds_ns = shuffled_rounds(ROUNDS, |which| {
        // The sampler gets time to empty the ring, as it would between frames.
        std::thread::sleep(Duration::from_millis(2));
        let start = Instant::now();
        (0..calls).for_each(|_| pair[which]());
        start.elapsed().as_nanos() as f64 / f64::from(calls)
    });
    let [ours_ns, baseline_ns] = rounds_ns.map(median);
    let ratio = ours_ns / baseline_ns;
    println!("| {what} | {ours_ns:.0} ns | {baseline}, {baseline_ns:.0} ns | {ratio:.2} |");
}

/// Draws of no vertex, so that the driver's own share is as small as can be.
fn hooked_draws(what: &str, context: &Context, timed: &glow::Context) {
    // SAFETY: the context is current.
    let draw = |gl: &glow::Context| unsafe { gl.draw_arrays(glow::POINTS, 0, 0) };
    compare(what, "unhooked", 1000, [&mut || draw(timed), &mut || draw(&context.gl)]);
}

fn main() {
    let (context, target) = (Context::new([640, 480]), Target::window(640, 480));
    // SAFETY: the context stays current to the end.
    let mut overlay = unsafe { Overlay::new(egl::get_proc_address) };
    let mut frame = || {
        overlay.begin_frame();
        overlay.draw(target);
    };
    println!("\n| What | Cost | Beside | Ratio |\n|---|---|---|---|");
    tilescope::set_view(View::Off);
    for (what, calls) in [("A hidden frame", 100), ("The same, straight after a sleep", 1)] {
        let mut usage = || _ = black_box(tilescope_sampler::os::thread_usage());
        compare(what, "its two system calls", calls, [&mut frame, &mut usage]);
    }

    // SAFETY: as above.
    let timed = unsafe {
        glow::Context::from_loader_function_cstr(tilescope::timed_loader(egl::get_proc_address))
    };
    // The hooks count tiler time only once a frame has shown that this is llvmpipe.
    hooked_draws("A hooked draw, as on a GPU", &context, &timed);
    frame();
    hooked_draws("A hooked draw on llvmpipe", &context, &timed);
    assert_eq!(tilescope::figures().dropped_events, 0, "a lost event is cheaper than a kept one");
}
