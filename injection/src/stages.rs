//! The ways through the pipeline that EGL's and GLX's calls share.

#![allow(unsafe_code)]

use std::sync::Arc;

use tilescope_gl::{Data, Site, Swap, pipeline};

use crate::current;
use crate::front::front;
use crate::registry::Display;
use crate::system::{Kind, Place, System};

pub type Rects = *const [i32; 4];
pub const NO_DAMAGE: (Rects, i32) = (std::ptr::null(), 0);

/// Runs `work` on a display of the window system that a call went to.
pub fn on<T>(site: &Site<System>, handle: Data, work: impl FnOnce(Display<'_>) -> T) -> Option<T> {
    system_of(site).map(|system| work(Display { system: &system, handle }))
}

pub fn system_of(site: &Site<System>) -> Option<Arc<System>> {
    site.driver_or_else(|| front().system_of(Kind::of(site.name.as_bytes())?, site.real()))
}

/// For a call that keeps its arguments. `after` runs only if it succeeds.
pub fn around<Noted, Returned: Copy + Default + PartialEq>(
    site: &Site<System>,
    display: Data,
    before: impl FnOnce(Display<'_>) -> Noted,
    call: impl FnOnce() -> Returned,
    after: impl FnOnce(Display<'_>, Noted, Returned),
) -> Returned {
    let observe = |noted: Option<Noted>, returned| {
        if let Some(noted) = noted.filter(|_| returned != Returned::default()) {
            on(site, display, |display| after(display, noted, returned));
        }
        returned
    };
    pipeline::run((), |()| on(site, display, before), |_, ()| (), |()| call(), observe)
}

pub fn create_context(
    site: &Site<System>,
    display: Data,
    share: Data,
    call: impl FnOnce() -> Data,
) -> Data {
    around(site, display, |_| (), call, |it, (), context| _ = it.context_created(context, share))
}

pub fn create_surface(
    site: &Site<System>,
    display: Data,
    place: impl FnOnce(Display<'_>) -> Place,
    call: impl FnOnce() -> Data,
) -> Data {
    around(site, display, |_| (), call, |it, (), surface| it.surface_created(surface, place(it)))
}

pub fn destroy_context(
    site: &Site<System>,
    display: Data,
    context: Data,
    call: impl FnOnce() -> u32,
) -> u32 {
    around(
        site,
        display,
        |it| it.known_context(context),
        call,
        |it, known, _| {
            known.inspect(|context| it.context_destroyed(context));
        },
    )
}

pub fn destroy_surface(
    site: &Site<System>,
    display: Data,
    surface: Data,
    call: impl FnOnce() -> u32,
) -> u32 {
    around(
        site,
        display,
        |it| it.known_surface(surface),
        call,
        |it, known, _| {
            known.inspect(|surface| it.surface_destroyed(surface));
        },
    )
}

/// A query of a surface. If it `is_age`, the app may be told that its buffer holds nothing of use.
#[expect(clippy::not_unsafe_ptr_arg_deref, reason = "only after the driver has written there")]
pub fn query(
    site: &Site<System>,
    [display, surface]: [Data; 2],
    is_age: bool,
    value: *mut i32,
    call: impl FnOnce() -> u32,
) -> u32 {
    // Asked first, so that the app's call is the one that sets EGL's error.
    let is_stale = |it: Display<'_>| {
        is_age && current::with_frame(it, surface, |frame| frame.needs_full_repaint()) == Some(true)
    };
    around(site, display, is_stale, call, |_, is_stale, _| {
        if is_stale && !value.is_null() {
            // SAFETY: the driver has just written the age there.
            unsafe { value.write(0) };
        }
    })
}

/// No GL call follows the swap, since that would make the driver pick the next buffer too early.
pub fn swap<Returned: Copy>(
    site: &Site<System>,
    display: Data,
    surface: Data,
    damage: (Rects, i32),
    call: impl FnOnce((Rects, i32)) -> Returned,
) -> Returned {
    tilescope_sampler::process::explain_if_forked();
    Swap::expect();
    let draw_overlay = |(wider, span): &mut (Option<_>, Option<Swap>), damage| {
        Swap::enter();
        *wider =
            on(site, display, |it| current::before_swap(it, surface, as_slice(damage))).flatten();
        *span = Some(Swap::begin());
        as_arguments(wider, damage)
    };
    pipeline::run(
        damage,
        |_| (None, None),
        draw_overlay,
        call,
        |(_, span), result| {
            span.into_iter().for_each(|span| span.end(site.name));
            result
        },
    )
}

/// Empty, which means the whole surface, also for arguments that EGL will refuse.
pub fn as_slice<'a>((rects, count): (Rects, i32)) -> &'a [[i32; 4]] {
    if rects.is_null() || count <= 0 {
        return &[];
    }
    // SAFETY: the app has passed that many rectangles, for the length of its call.
    unsafe { std::slice::from_raw_parts(rects, count as usize) }
}

pub fn as_arguments(wider: &Option<Vec<[i32; 4]>>, own: (Rects, i32)) -> (Rects, i32) {
    wider.as_ref().map_or(own, |wider| (wider.as_ptr(), wider.len() as i32))
}
