//! The hooked EGL calls, and the wrapping of what the app looks up.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use tilescope_gl::{Data, Hook, Site, Swap, hooks, pipeline};
use tilescope_sampler::diagnostics;

use super::driver::{BUFFER_AGE, Egl};
use super::frames;
use super::registry::Display;
use crate::imports;
use crate::libraries::{self, is_ours, pin};

pub type Rects = *const [i32; 4];

/// Rows are as in the table of GL calls, but with the whole way through the pipeline.
macro_rules! table {
    ($([$($exported:ident)*] [$($other:ident)*] ($($argument:ident: $kind:ty),*) -> $result:ty
        => |$site:ident, $real:ident| $body:expr;)*) => {
        static HOOKS: &[&[Hook<Egl>]] = &[$(
            hooks!([$($exported)* $($other)*] ($($argument: $kind),*) -> $result, |$site: Egl, $real| $body)
        ),*];

        macro_rules! signatures {
            ($each:ident) => {
                $($each!([$($exported)*] [$($other)*] ($($argument: $kind),*) -> $result);)*
            };
        }
        pub(crate) use signatures;
    };
}

table! {
    [eglGetProcAddress] [] (name: *const c_char) -> Data => |site, real| {
        mend_imports();
        pipeline::run((), |()| (), |(), ()| (), |()| real(name), |(), function| look_up(site, name, function))
    };

    [eglSwapBuffers] [] (display: Data, surface: Data) -> u32 => |site, real| {
        swap(site, display, surface, (std::ptr::null(), 0), |_| real(display, surface))
    };
    [eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT] []
        (display: Data, surface: Data, rects: Rects, count: i32) -> u32 => |site, real| {
        swap(site, display, surface, (rects, count), |(rects, count)| real(display, surface, rects, count))
    };
    // Drawing outside this region would make the whole frame undefined.
    [] [eglSetDamageRegionKHR] (display: Data, surface: Data, rects: Rects, count: i32) -> u32 => |site, real| {
        let widen = |wider: &mut Option<_>, damage| {
            let widen = |it: Display<'_>| frames::with_frame(it, surface, |frame| frame.widen(as_slice(damage)));
            *wider = on(site, display, widen).flatten().flatten();
            as_arguments(wider, damage)
        };
        let call = |(rects, count)| real(display, surface, rects, count);
        pipeline::run((rects, count), |_| None, widen, call, |_, result| result)
    };
    [eglQuerySurface] [] (display: Data, surface: Data, attribute: i32, value: *mut i32) -> u32 => |site, real| {
        // Asked first, so that the app's call is the one that sets EGL's error.
        let is_stale = |it: Display<'_>| {
            attribute == BUFFER_AGE && frames::with_frame(it, surface, |frame| frame.needs_full_repaint()) == Some(true)
        };
        let call = || real(display, surface, attribute, value);
        around(site, display, is_stale, call, |_, is_stale, _| forget_age(value, is_stale))
    };

    // Also hooked so that a layer's look-ups in the driver under it are known for what they are.
    [eglInitialize] [] (display: Data, major: Data, minor: Data) -> u32 => |site, real| {
        mend_imports();
        around(site, display, |_| (), || real(display, major, minor), |it, (), _| it.initialised())
    };
    [eglTerminate] [] (display: Data) -> u32 => |site, real| {
        around(site, display, |_| (), || real(display), |it, (), _| it.terminated())
    };
    [eglCreateContext] [] (display: Data, config: Data, share: Data, attributes: Data) -> Data => |site, real| {
        let call = || real(display, config, share, attributes);
        around(site, display, |_| (), call, |it, (), context| _ = it.context_created(context, share))
    };
    [eglCreatePbufferSurface] [] (display: Data, config: Data, attributes: Data) -> Data => |site, real| {
        offscreen(site, display, || real(display, config, attributes))
    };
    [eglCreatePixmapSurface eglCreatePlatformPixmapSurface] [eglCreatePlatformPixmapSurfaceEXT]
        (display: Data, config: Data, pixmap: Data, attributes: Data) -> Data => |site, real| {
        offscreen(site, display, || real(display, config, pixmap, attributes))
    };
    [eglCreatePbufferFromClientBuffer] []
        (display: Data, kind: u32, buffer: Data, config: Data, attributes: Data) -> Data => |site, real| {
        offscreen(site, display, || real(display, kind, buffer, config, attributes))
    };
    [eglDestroyContext] [] (display: Data, context: Data) -> u32 => |site, real| {
        around(site, display, |it| it.known_context(context), || real(display, context), |it, known, _| {
            known.inspect(|context| it.context_destroyed(context));
        })
    };
    [eglDestroySurface] [] (display: Data, surface: Data) -> u32 => |site, real| {
        around(site, display, |it| it.known_surface(surface), || real(display, surface), |it, known, _| {
            known.inspect(|surface| it.surface_destroyed(surface));
        })
    };
    [eglMakeCurrent] [] (display: Data, draw: Data, read: Data, context: Data) -> u32 => |site, real| {
        let call = || real(display, draw, read, context);
        around(site, display, |_| (), call, |it, (), _| frames::made_current(it, draw, context))
    };
    [eglReleaseThread] [] () -> u32 => |site, real| {
        around(site, std::ptr::null(), |_| (), || real(), |it, (), _| frames::released(it.egl))
    };
}

/// Runs `work` on a display of the EGL that a call went to.
fn on<T>(site: &Site<Egl>, handle: Data, work: impl FnOnce(Display<'_>) -> T) -> Option<T> {
    egl_of(site).map(|egl| work(Display { egl: &egl, handle }))
}

fn egl_of(site: &Site<Egl>) -> Option<Arc<Egl>> {
    site.driver_or_else(|| {
        let egl = Egl::beside(site.real()).or_else(Egl::behind_us);
        libraries::clear_error();
        egl
    })
}

/// For a call that keeps its arguments. `after` runs only if it succeeds.
fn around<Noted, Returned: Copy + Default + PartialEq>(
    site: &Site<Egl>,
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

fn offscreen(site: &Site<Egl>, display: Data, create: impl FnOnce() -> Data) -> Data {
    around(site, display, |_| (), create, |it, (), surface| it.offscreen_surface_created(surface))
}

/// No GL call follows the swap, since that would make the driver pick the next buffer too early.
fn swap(
    site: &Site<Egl>,
    display: Data,
    surface: Data,
    damage: (Rects, i32),
    call: impl FnOnce((Rects, i32)) -> u32,
) -> u32 {
    tilescope_sampler::process::explain_if_forked();
    Swap::expect();
    let draw_overlay = |(wider, span): &mut (Option<_>, Option<Swap>), damage| {
        Swap::enter();
        *wider =
            on(site, display, |it| frames::before_swap(it, surface, as_slice(damage))).flatten();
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
fn as_slice<'a>((rects, count): (Rects, i32)) -> &'a [[i32; 4]] {
    if rects.is_null() || count <= 0 {
        return &[];
    }
    // SAFETY: the app has passed that many rectangles, for the length of its call.
    unsafe { std::slice::from_raw_parts(rects, count as usize) }
}

fn as_arguments(wider: &Option<Vec<[i32; 4]>>, own: (Rects, i32)) -> (Rects, i32) {
    wider.as_ref().map_or(own, |wider| (wider.as_ptr(), wider.len() as i32))
}

fn forget_age(value: *mut i32, is_stale: bool) {
    if is_stale && !value.is_null() {
        // SAFETY: EGL has just written the age there.
        unsafe { value.write(0) };
    }
}

fn look_up(site: &Site<Egl>, name: *const c_char, function: Data) -> Data {
    if function.is_null() {
        return function;
    }
    // SAFETY: EGL has found a function by this name, so it is a string and the function is that.
    unsafe { intercept(CStr::from_ptr(name), function, || egl_of(site)) }
}

/// It allocates nothing, as an allocator may be the one who asks.
pub fn is_hooked(name: &[u8]) -> bool {
    (name.starts_with(b"gl") || name.starts_with(b"egl"))
        && (Hook::find(HOOKS, name).is_some() || tilescope_gl::hook_named(name).is_some())
}

/// Puts our hook in front of a function, if it has one. `egl` gives the EGL that it came from.
///
/// # Safety
/// `real` must be null or the function of that name.
pub unsafe fn intercept(name: &CStr, real: Data, egl: impl FnOnce() -> Option<Arc<Egl>>) -> Data {
    if real.is_null() || !is_hooked(name.to_bytes()) || is_ours(real) {
        return real;
    }
    pin(real);
    // SAFETY: the caller has promised this.
    unsafe { wrap(name, real, egl) }
}

/// # Safety
/// `real` must be the function of that name, and stay loaded while the result is called.
unsafe fn wrap(name: &CStr, real: Data, egl: impl FnOnce() -> Option<Arc<Egl>>) -> Data {
    diagnostics::own_the_panic_hook();
    let name = name.to_bytes();
    // SAFETY: the caller has promised this.
    unsafe {
        match Hook::find(HOOKS, name) {
            Some(hook) => hook.wrap(real, egl()).unwrap_or(real),
            None => tilescope_gl::hook_named(name)
                .map_or(real, |hook| tilescope_gl::wrap(hook, real, None)),
        }
    }
}

/// Makes the imports of newly loaded libraries lead where they should.
pub extern "C" fn mend_imports() {
    // The driver's constructors may not have run, and opening it would run them out of turn.
    imports::mend(&imports::Hooks {
        is_hooked,
        // SAFETY: the loader keeps a library loaded for those that import from it.
        wrap: |name, real| unsafe { wrap(name, real, || None) },
    });
}
