//! What hooked calls and a hidden overlay cost the thread that makes them, each beside a baseline.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::hint::black_box;
use std::time::{Duration, Instant};

use glow::HasContext as _;
use tilescope::{Overlay, Target, View};
use tilescope_testkit::egl::{self, Context};
use tilescope_testkit::{median, ratio_text, shuffled_rounds};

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
    let ratio = ratio_text(&rounds_ns[0], &rounds_ns[1]);
    let [ours_ns, baseline_ns] = rounds_ns.map(median);
    println!("| {what} | {ours_ns:.0} ns | {baseline}, {baseline_ns:.0} ns | {ratio} |");
}

type Loader = fn(&CStr) -> *const c_void;
type Draw = extern "system" fn(u32, i32, i32);

/// Draws of no vertex, so that the driver's own share is as small as can be.
fn hooked_draws(what: &str, timed: Draw) {
    // SAFETY: it is the function of that type.
    let plain = unsafe {
        std::mem::transmute::<*const c_void, Draw>(egl::get_proc_address(c"glDrawArrays"))
    };
    compare(
        what,
        "unhooked",
        1000,
        [&mut || timed(glow::POINTS, 0, 0), &mut || plain(glow::POINTS, 0, 0)],
    );
}

/// Frames of 1,000 textured draws at 60 FPS, with each setting of `passes`.
fn inspected_draws(overlay: &mut Overlay, target: Target, loader: Loader) {
    const DRAWS: u32 = 1000;
    const MODES: [&str; 3] = ["off", "on", "always"];
    tilescope_gl::context_lost();
    // SAFETY: the context is current.
    let gl = unsafe { glow::Context::from_loader_function_cstr(tilescope::timed_loader(loader)) };
    // SAFETY: the context is current.
    unsafe {
        let program = gl.create_program().unwrap();
        for (stage, source) in [
            (glow::VERTEX_SHADER, "attribute vec4 at; void main() { gl_Position = at; }"),
            (
                glow::FRAGMENT_SHADER,
                "uniform sampler2D image; void main() { gl_FragColor = texture2D(image, vec2(0)); }",
            ),
        ] {
            let shader = gl.create_shader(stage).unwrap();
            gl.shader_source(shader, source);
            gl.compile_shader(shader);
            gl.attach_shader(program, shader);
        }
        gl.link_program(program);
        gl.use_program(Some(program));
    }
    let mut frame_ns = || {
        let start = Instant::now();
        overlay.begin_frame();
        // SAFETY: the context is current, and no vertex is read.
        (0..DRAWS).for_each(|_| unsafe { gl.draw_arrays(glow::POINTS, 0, 0) });
        overlay.draw(target);
        let spent = start.elapsed();
        std::thread::sleep((Duration::from_secs(1) / 60).saturating_sub(spent));
        spent.as_nanos() as f64
    };
    let rounds_ns: [_; 3] = shuffled_rounds(11, |which| {
        tilescope::set("passes", MODES[which]).unwrap();
        // An inspection of the round before ends in these.
        (0..6).for_each(|_| _ = frame_ns());
        let frames = if which == 2 { 10 } else { 180 };
        (0..frames).map(|_| frame_ns()).sum::<f64>() / f64::from(frames * DRAWS)
    });
    // Means, since most rounds have no inspection.
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let [off_ns, on_ns, always_ns] = &rounds_ns;
    for (what, costs_ns) in
        [("A draw, as the mean at 60 FPS", on_ns), ("A draw in an inspected frame", always_ns)]
    {
        let (rounds, ns, off_ns) = (ratio_text(costs_ns, off_ns), mean(costs_ns), mean(off_ns));
        let ratio = format!("{:.2}; by round, {rounds}", ns / off_ns);
        println!("| {what} | {ns:.0} ns | with passes=off, {off_ns:.0} ns | {ratio} |");
    }
}

fn main() {
    let (_context, target) = (Context::new([640, 480]), Target::window(640, 480));
    // SAFETY: the context stays current to the end.
    let mut overlay = unsafe { Overlay::new(egl::get_proc_address) };
    let mut frame = || {
        overlay.begin_frame();
        overlay.draw(target);
    };
    println!("\n| What | Cost | Beside | Ratio |\n|---|---|---|---|");
    tilescope::set_view(View::Off);
    // Or an inspection would begin with the draws below, which end no frame.
    tilescope::set("passes", "off").unwrap();
    for (what, calls) in [("A hidden frame", 100), ("The same, straight after a sleep", 1)] {
        let mut usage = || _ = black_box(tilescope_sampler::os::thread_usage());
        compare(what, "its two system calls", calls, [&mut frame, &mut usage]);
    }

    // The hooks count tiler time only where the renderer says that it is llvmpipe.
    extern "system" fn unknown_renderer(name: u32) -> *const c_char {
        if name == glow::VERSION { c"OpenGL ES 3.0".as_ptr() } else { c"".as_ptr() }
    }
    let as_a_gpu = |name: &CStr| match name == c"glGetString" {
        true => unknown_renderer as _,
        false => egl::get_proc_address(name),
    };
    let loaders: [(_, Loader); 2] = [
        ("A hooked draw, as on a GPU", as_a_gpu),
        ("A hooked draw on llvmpipe", egl::get_proc_address),
    ];
    for (what, loader) in loaders {
        tilescope_gl::context_lost();
        // SAFETY: the context is current, and the loader gives a function of this type.
        let timed = unsafe {
            std::mem::transmute::<*const c_void, Draw>(tilescope::timed_loader(loader)(
                c"glDrawArrays",
            ))
        };
        // This makes it a render thread, whose draws are counted with no atomic addition.
        overlay.begin_frame();
        timed(glow::POINTS, 0, 0);
        overlay.draw(target);
        hooked_draws(what, timed);
    }
    inspected_draws(&mut overlay, target, as_a_gpu);
    assert_eq!(tilescope::figures().dropped_events, 0, "a lost event is cheaper than a kept one");
}
