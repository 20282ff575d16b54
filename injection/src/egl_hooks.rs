//! The hooked calls of EGL, but for `eglGetProcAddress`, which only some fronts need.

#![allow(unsafe_code)]

use tilescope_gl::pipeline;

use crate::current;
use crate::front::front;
use crate::registry::Display;
use crate::stages::{
    NO_DAMAGE, Rects, around, as_arguments, as_slice, create_context, create_surface,
    destroy_context, destroy_surface, on, query, swap,
};
use crate::system::Place;

const BUFFER_AGE: i32 = 0x313D;

crate::table! {
    #[macro_export]
    macro egl_signatures;

    [eglSwapBuffers] [] (display: Data, surface: Data) -> u32 => |site, real| {
        swap(site, display, surface, NO_DAMAGE, |_| real(display, surface))
    };
    [eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT] []
        (display: Data, surface: Data, rects: Rects, count: i32) -> u32 => |site, real| {
        swap(site, display, surface, (rects, count), |(rects, count)| real(display, surface, rects, count))
    };
    // Drawing outside this region would make the whole frame undefined.
    [] [eglSetDamageRegionKHR] (display: Data, surface: Data, rects: Rects, count: i32) -> u32 => |site, real| {
        let widen = |wider: &mut Option<_>, damage| {
            let widen = |it: Display<'_>| current::with_frame(it, surface, |frame| frame.widen(as_slice(damage)));
            *wider = on(site, display, widen).flatten().flatten();
            as_arguments(wider, damage)
        };
        let call = |(rects, count)| real(display, surface, rects, count);
        pipeline::run((rects, count), |_| None, widen, call, |_, result| result)
    };
    [eglQuerySurface] [] (display: Data, surface: Data, attribute: i32, value: *mut i32) -> u32 => |site, real| {
        query(site, [display, surface], attribute == BUFFER_AGE, value, || real(display, surface, attribute, value))
    };

    [eglGetDisplay] [] (native: Data) -> Data => |site, real| {
        around(site, native, |_| (), || real(native), |it, (), handle| Display { handle, ..it }.opened(None, native))
    };
    [eglGetPlatformDisplay] [eglGetPlatformDisplayEXT] (platform: u32, native: Data, attributes: Data) -> Data => |site, real| {
        let call = || real(platform, native, attributes);
        around(site, native, |_| (), call, |it, (), handle| Display { handle, ..it }.opened(Some(platform), native))
    };
    // Also hooked so that a layer's look-ups in the driver under it are known for what they are.
    [eglInitialize] [] (display: Data, major: Data, minor: Data) -> u32 => |site, real| {
        front().before_initialising();
        around(site, display, |_| (), || real(display, major, minor), |it, (), _| it.initialised())
    };
    [eglTerminate] [] (display: Data) -> u32 => |site, real| {
        around(site, display, |_| (), || real(display), |it, (), _| it.terminated())
    };
    [eglCreateContext] [] (display: Data, config: Data, share: Data, attributes: Data) -> Data => |site, real| {
        create_context(site, display, share, || real(display, config, share, attributes))
    };
    [eglCreateWindowSurface] [] (display: Data, config: Data, window: Data, attributes: Data) -> Data => |site, real| {
        let place = |it: Display<'_>| front().place_of_window(it.native(), window, &|| window.addr().try_into().ok());
        create_surface(site, display, place, || real(display, config, window, attributes))
    };
    [eglCreatePlatformWindowSurface] [eglCreatePlatformWindowSurfaceEXT]
        (display: Data, config: Data, window: Data, attributes: Data) -> Data => |site, real| {
        // SAFETY: it points to an X window's number, whose low half comes first, or to a larger object.
        let place = |it: Display<'_>| front().place_of_window(it.native(), window, &|| unsafe { window.cast::<u32>().as_ref() }.copied());
        create_surface(site, display, place, || real(display, config, window, attributes))
    };
    [eglCreatePbufferSurface] [] (display: Data, config: Data, attributes: Data) -> Data => |site, real| {
        create_surface(site, display, |_| Place::Offscreen, || real(display, config, attributes))
    };
    [eglCreatePixmapSurface eglCreatePlatformPixmapSurface] [eglCreatePlatformPixmapSurfaceEXT]
        (display: Data, config: Data, pixmap: Data, attributes: Data) -> Data => |site, real| {
        create_surface(site, display, |_| Place::Offscreen, || real(display, config, pixmap, attributes))
    };
    [eglCreatePbufferFromClientBuffer] []
        (display: Data, kind: u32, buffer: Data, config: Data, attributes: Data) -> Data => |site, real| {
        create_surface(site, display, |_| Place::Offscreen, || real(display, kind, buffer, config, attributes))
    };
    [eglDestroyContext] [] (display: Data, context: Data) -> u32 => |site, real| {
        destroy_context(site, display, context, || real(display, context))
    };
    [eglDestroySurface] [] (display: Data, surface: Data) -> u32 => |site, real| {
        destroy_surface(site, display, surface, || real(display, surface))
    };
    [eglMakeCurrent] [] (display: Data, draw: Data, read: Data, context: Data) -> u32 => |site, real| {
        let call = || real(display, draw, read, context);
        around(site, display, |_| (), call, |it, (), _| current::made_current(it, draw, context))
    };
    [eglReleaseThread] [] () -> u32 => |site, real| {
        around(site, std::ptr::null(), |_| (), || real(), |it, (), _| current::released(it.system))
    };
}
