//! The overlay as a guest in a real Mesa context. Each test has a process to itself, since the
//! sampler is one to a process.

#![allow(unsafe_code)]

mod counts;
mod driver_calls;
mod hidden_state;
mod hostile_state;
mod lifetime;
mod logging_loader;
mod looks;
mod names;
mod poor_drivers;
mod reloaded_driver;
mod sessions;
mod targets;
mod timed_app;

use std::ffi::{CStr, c_void};

use tilescope::{Overlay, Rect, Target};
use tilescope_sampler::clock;
use tilescope_sampler::display::{Display, HudSize};
use tilescope_testkit::egl::Context;
use tilescope_testkit::heap::Counting;
use tilescope_testkit::{Image, in_own_process};

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const ES_2: (&str, &str) = ("MESA_GLES_VERSION_OVERRIDE", "2.0");
const GREY: [f32; 4] = [0.5, 0.5, 0.5, 1.0];

/// With the clock stopped, the HUD is the same in every frame.
fn with_stopped_clock(environment: &[(&str, &str)], test: impl FnOnce()) -> Option<String> {
    in_own_process(environment, || {
        clock::script(clock::SECOND_NS);
        test();
    })
}

fn overlay_with(loader: impl FnMut(&CStr) -> *const c_void) -> Overlay {
    // These surfaces are small enough for the line, which draws far less.
    Display::update(|display| display.hud = HudSize::Standard);
    // SAFETY: each test keeps a context current while it calls its overlay.
    unsafe { Overlay::new(loader) }
}

fn overlay() -> Overlay {
    overlay_with(tilescope_testkit::egl::get_proc_address)
}

fn window(context: &Context) -> Target {
    Target::window(context.size_px[0], context.size_px[1])
}

/// A frame with the newest picture over a plain background.
fn frame_over(
    background: [f32; 4],
    context: &Context,
    overlay: &mut Overlay,
    target: Target,
) -> (Image, Option<Rect>) {
    overlay.wait_for_picture(target);
    let area = overlay.begin_frame();
    context.clear(background);
    overlay.draw(target);
    (context.read(), area)
}

fn frame(context: &Context, overlay: &mut Overlay) -> Image {
    frame_over(GREY, context, overlay, window(context)).0
}

fn pixels_outside(image: &Image, area: Option<Rect>) -> impl Iterator<Item = [u8; 4]> {
    let is_inside = move |index: usize| {
        let (x, y) =
            ((index % image.width) as i32, (image.height - 1 - index / image.width) as i32);
        area.is_some_and(|it| {
            (it.x..it.x + it.width).contains(&x) && (it.y..it.y + it.height).contains(&y)
        })
    };
    image
        .pixels
        .iter()
        .enumerate()
        .filter(move |(index, _)| !is_inside(*index))
        .map(|(_, pixel)| *pixel)
}
