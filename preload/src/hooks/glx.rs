//! The hooked calls of GLX. A drawable is a number as wide as a pointer.

#![allow(unsafe_code)]

use std::ffi::c_char;

use tilescope_gl::{Data, Site};
use tilescope_injection::stages::{
    NO_DAMAGE, around, create_context, create_surface, destroy_context, destroy_surface, query,
    swap,
};
use tilescope_injection::{Display, Place, System, current, table};

use super::{look_up, mend_imports};

const BACK_BUFFER_AGE: i32 = 0x20F4;

table! {
    macro glx_signatures;

    // The second is part of Linux's OpenGL ABI, so apps link it.
    [glXGetProcAddress glXGetProcAddressARB] [] (name: *const c_char) -> Data => |site, real| look_up(site, name, || real(name));

    [glXSwapBuffers] [] (display: Data, drawable: Data) -> () => |site, real| {
        swap(site, display, drawable, NO_DAMAGE, |_| real(display, drawable))
    };
    [] [glXSwapBuffersMscOML] (display: Data, drawable: Data, target: i64, divisor: i64, remainder: i64) -> i64 => |site, real| {
        swap(site, display, drawable, NO_DAMAGE, |_| real(display, drawable, target, divisor, remainder))
    };
    [glXQueryDrawable] [] (display: Data, drawable: Data, attribute: i32, value: *mut i32) -> () => |site, real| {
        query(site, [display, drawable], attribute == BACK_BUFFER_AGE, value, || succeed(|| real(display, drawable, attribute, value)));
    };

    [glXCreateContext] [] (display: Data, visual: Data, share: Data, is_direct: i32) -> Data => |site, real| {
        mend_imports();
        create_context(site, display, share, || real(display, visual, share, is_direct))
    };
    [glXCreateNewContext] [glXCreateContextWithConfigSGIX]
        (display: Data, config: Data, kind: i32, share: Data, is_direct: i32) -> Data => |site, real| {
        mend_imports();
        create_context(site, display, share, || real(display, config, kind, share, is_direct))
    };
    [] [glXCreateContextAttribsARB]
        (display: Data, config: Data, share: Data, is_direct: i32, attributes: Data) -> Data => |site, real| {
        create_context(site, display, share, || real(display, config, share, is_direct, attributes))
    };
    [glXCreateWindow] [] (display: Data, config: Data, window: Data, attributes: Data) -> Data => |site, real| {
        let place = |it: Display<'_>| {
            it.forget_dead_windows();
            Place::X11 { window: window.addr() as u32, is_sure: true }
        };
        create_surface(site, display, place, || real(display, config, window, attributes))
    };
    [glXCreatePbuffer glXCreateGLXPixmap] [] (display: Data, config: Data, more: Data) -> Data => |site, real| {
        create_surface(site, display, |_| Place::Offscreen, || real(display, config, more))
    };
    [glXCreatePixmap] [] (display: Data, config: Data, pixmap: Data, attributes: Data) -> Data => |site, real| {
        create_surface(site, display, |_| Place::Offscreen, || real(display, config, pixmap, attributes))
    };
    [glXDestroyContext] [] (display: Data, context: Data) -> () => |site, real| {
        destroy_context(site, display, context, || succeed(|| real(display, context)));
    };
    [glXDestroyWindow glXDestroyPbuffer glXDestroyPixmap glXDestroyGLXPixmap] [] (display: Data, drawable: Data) -> () => |site, real| {
        destroy_surface(site, display, drawable, || succeed(|| real(display, drawable)));
    };
    [glXMakeCurrent] [] (display: Data, drawable: Data, context: Data) -> i32 => |site, real| {
        make_current(site, [display, drawable, context], || real(display, drawable, context))
    };
    [glXMakeContextCurrent] [glXMakeCurrentReadSGI] (display: Data, draw: Data, read: Data, context: Data) -> i32 => |site, real| {
        make_current(site, [display, draw, context], || real(display, draw, read, context))
    };
}

/// For a call that does not say whether it worked.
fn succeed(call: impl FnOnce()) -> u32 {
    call();
    1
}

fn make_current(
    site: &Site<System>,
    [display, drawable, context]: [Data; 3],
    call: impl FnOnce() -> i32,
) -> i32 {
    let follow = |it: Display<'_>, (), _| {
        if !drawable.is_null() && !context.is_null() && it.known_surface(drawable).is_none() {
            it.forget_dead_windows();
        }
        current::made_current(it, drawable, context);
    };
    around(site, display, |_| (), call, follow)
}
