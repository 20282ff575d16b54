//! The hooked calls of libwayland: those by which an app listens for input, and its requests.

#![allow(unsafe_code)]

use tilescope_gl::{Data, pipeline};
use tilescope_injection::table;

use crate::input::wayland;

table! {
    macro wayland_signatures;

    [wl_proxy_add_listener] [] (proxy: Data, listener: Data, data: Data) -> i32 => |_site, real| {
        let call = |is_input| if is_input { wayland::listen_for_app(proxy, listener, data) } else { real(proxy, listener, data) };
        pipeline::run(false, |_| (), |(), _| !listener.is_null() && wayland::is_input_device(proxy), call, |(), result| result)
    };
    [wl_proxy_add_dispatcher] [] (proxy: Data, dispatcher: Data, own: Data, data: Data) -> i32 => |_site, real| {
        let wrap = |(): &mut (), theirs| if wayland::is_input_device(proxy) { wayland::wrap_dispatcher(theirs) } else { theirs };
        pipeline::run(dispatcher, |_| (), wrap, |dispatcher| real(proxy, dispatcher, own, data), |(), result| result)
    };
    [wl_egl_window_create] [] (surface: Data, width: i32, height: i32) -> Data => |_site, real| {
        let note = |(), window| wayland::note_egl_window(window, surface);
        pipeline::run((), |()| (), |(), ()| (), |()| real(surface, width, height), note)
    };
    // It is variadic. A request has at most 20 arguments, all whole numbers or pointers, and on
    // Linux those travel as named ones do. Words past the last are passed on, and never looked at.
    [wl_proxy_marshal_flags] [] (proxy: Data, opcode: u32, interface: Data, version: u32, flags: u32,
        a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, g: usize, h: usize, i: usize, j: usize, k: usize, l: usize, m: usize, n: usize, o: usize, p: usize, q: usize, r: usize, s: usize, t: usize) -> Data => |_site, real| {
        let call = || real(proxy, opcode, interface, version, flags, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t);
        request(proxy, opcode, |index| [a, b, c][index], call)
    };
    [wl_proxy_marshal_array_flags] []
        (proxy: Data, opcode: u32, interface: Data, version: u32, flags: u32, arguments: *const usize) -> Data => |_site, real| {
        // SAFETY: only an argument that this request has is asked for.
        let argument = |index| unsafe { arguments.add(index).read() };
        request(proxy, opcode, argument, || real(proxy, opcode, interface, version, flags, arguments))
    };
}

fn request(
    proxy: Data,
    opcode: u32,
    argument: impl Fn(usize) -> usize,
    call: impl FnOnce() -> Data,
) -> Data {
    // The request may destroy its proxy, so it is read first.
    let decode = |()| wayland::Request::decode(proxy, opcode, argument);
    pipeline::run(
        (),
        decode,
        |_, ()| (),
        |()| call(),
        |request, made| {
            request.into_iter().for_each(|it| it.follow(proxy, made));
            made
        },
    )
}
