//! A loader that logs calls, and can pose as a poorer driver than Mesa.

use std::cell::{Cell, RefCell};
use std::ffi::{CString, c_char};

use tilescope::View;
use tilescope_testkit::{egl, gl};

use crate::*;

thread_local! {
    /// Each call's name and first argument.
    static LOG: RefCell<Vec<(&'static str, u32)>> = RefCell::default();
    pub static EXTENSIONS: Cell<Option<&'static CStr>> = Cell::default();
    pub static RENDERER: Cell<Option<&'static CStr>> = Cell::default();
    pub static HIDDEN_EXTENSION: Cell<Option<&'static str>> = Cell::default();
    pub static MAX_TEXTURE_PX: Cell<Option<i32>> = Cell::default();
}

pub fn take_log() -> Vec<(&'static str, u32)> {
    LOG.take()
}

fn log(name: &'static str, first: u32) {
    LOG.with_borrow_mut(|log| log.push((name, first)));
}

extern "system" fn get_string(name: u32) -> *const c_char {
    log("GetString", name);
    // SAFETY: the argument is the caller's own, and a string from GL ends in a zero.
    let real = unsafe { CStr::from_ptr(gl!(GetString(name => u32) -> *const c_char)) };
    match (name, EXTENSIONS.get(), HIDDEN_EXTENSION.get()) {
        (glow::RENDERER, ..) => RENDERER.get().unwrap_or(real).as_ptr(),
        (glow::EXTENSIONS, Some(posed), _) => posed.as_ptr(),
        (glow::EXTENSIONS, _, Some(hidden)) => {
            CString::new(real.to_string_lossy().replace(hidden, "")).unwrap().into_raw()
        }
        _ => real.as_ptr(),
    }
}

extern "system" fn get_integer(name: u32, value: &mut i32) {
    log("GetIntegerv", name);
    match (name, MAX_TEXTURE_PX.get()) {
        (glow::MAX_VERTEX_ATTRIBS, _) => *value = 8,
        (glow::MAX_TEXTURE_SIZE, Some(side)) => *value = side,
        // SAFETY: the arguments are the caller's own.
        _ => unsafe { gl!(GetIntegerv(name => u32, value => &mut i32)) },
    }
}

extern "system" fn draw_elements(mode: u32, count: i32, kind: u32, offset: usize) {
    log("DrawElements", mode);
    log("IndexType", kind);
    // SAFETY: the arguments are the caller's own.
    unsafe { gl!(DrawElements(mode => u32, count => i32, kind => u32, offset => usize)) }
}

pub fn loader(name: &CStr) -> *const c_void {
    type Data = *const c_void;
    macro_rules! logged {
        ($($function:ident($first:ident: $first_kind:ty $(, $argument:ident: $kind:ty)*) $(-> $result:ty)?;)*) => {$(
            if name.to_bytes() == concat!("gl", stringify!($function)).as_bytes() {
                extern "system" fn logged($first: $first_kind $(, $argument: $kind)*) $(-> $result)? {
                    log(stringify!($function), $first as _);
                    // SAFETY: the arguments are the caller's own.
                    unsafe { gl!($function($first => $first_kind $(, $argument => $kind)*) $(-> $result)?) }
                }
                return logged as Data;
            }
        )*};
    }
    logged! {
        BindFramebuffer(target: u32, name: u32);
        FramebufferTexture2D(target: u32, point: u32, face: u32, name: u32, level: i32);
        TexImage2D(target: u32, level: i32, stored: i32, width: i32, height: i32, border: i32, format: u32, kind: u32, data: Data);
        BufferData(target: u32, bytes: isize, data: Data, usage: u32);
        Clear(buffers: u32);
        DrawArrays(mode: u32, first: i32, count: i32);
        IsEnabled(switch: u32) -> u8;
        Enable(switch: u32);
        Disable(switch: u32);
        PixelStorei(name: u32, value: i32);
        DisableVertexAttribArray(index: u32);
        BindVertexArray(name: u32);
        BindVertexArrayOES(name: u32);
        BindSampler(unit: u32, name: u32);
        GetQueryiv(target: u32, name: u32, value: Data);
        DeleteProgram(name: u32);
        DeleteTextures(count: i32, names: Data);
        DeleteBuffers(count: i32, names: Data);
        DeleteFramebuffers(count: i32, names: Data);
    }
    macro_rules! trap {
        ($($function:ident)*) => {$(
            if name.to_bytes() == concat!("gl", stringify!($function)).as_bytes() {
                extern "system" fn trap() -> usize {
                    log(stringify!($function), 0);
                    0
                }
                return trap as Data;
            }
        )*};
    }
    // Waits, read-backs, and other ways to write a texture.
    trap!(Finish Flush GetError ReadPixels ClientWaitSync WaitSync MapBufferRange TexSubImage2D
        CopyTexImage2D CopyTexSubImage2D GenerateMipmap BlitFramebuffer);
    match name.to_bytes() {
        b"glDrawElements" => draw_elements as Data,
        b"glGetString" => get_string as Data,
        b"glGetIntegerv" => get_integer as Data,
        _ => egl::get_proc_address(name),
    }
}

#[test]
fn after_the_hosts_last_draw_there_is_one_quad_and_nothing_else() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([640, 400]), overlay_with(loader));
        let phases =
            [Some(("scale", "1")), None, Some(("scale", "2")), None, Some(("view", "full")), None];
        for change in phases {
            if let Some((key, value)) = change {
                tilescope::set(key, value).unwrap();
                overlay.wait_for_picture(window(&context));
            }
            overlay.begin_frame();
            let before = take_log();
            assert!(change.is_none() || before.iter().any(|(name, _)| *name == "DrawElements"));
            assert!(!before.iter().any(|(name, _)| ["Finish", "Flush", "GetError"].contains(name)));

            context.clear(GREY);
            overlay.draw(window(&context));
            let harmless =
                ["GetIntegerv", "IsEnabled", "Enable", "Disable", "BindVertexArray", "GetQueryiv"];
            let after: Vec<_> =
                take_log().into_iter().filter(|(name, _)| !harmless.contains(name)).collect();
            assert_eq!(after, [("DrawArrays", glow::TRIANGLE_STRIP)]);
        }
    });
}

#[test]
fn a_hidden_overlay_makes_no_call_and_still_counts_frames() {
    with_stopped_clock(&[("TILESCOPE", " View = OFF, ")], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay_with(loader));
        for number in 1..=31 {
            clock::script(clock::SECOND_NS + number * clock::SECOND_NS / 30);
            assert!(!frame(&context, &mut overlay).shows_hud());
        }
        assert_eq!(take_log(), []);
        tilescope::summary();
        assert!((tilescope::figures().fps.unwrap() - 30.0).abs() < 1e-3);

        std::thread::spawn(tilescope::toggle).join().unwrap();
        assert_eq!(tilescope::view(), View::Hud);
        assert!(frame(&context, &mut overlay).shows_hud());
    });
}

#[test]
fn frames_allocate_nothing_and_make_no_call_once_the_overlay_is_hidden_again() {
    with_stopped_clock(&[], || {
        let (context, mut overlay) = (Context::new([320, 200]), overlay_with(loader));
        assert!(frame(&context, &mut overlay).shows_hud());
        tilescope::toggle();
        assert!(!frame(&context, &mut overlay).shows_hud());
        take_log();
        let before = ALLOCATOR.allocations();
        for _ in 0..1000 {
            overlay.begin_frame();
            overlay.draw(window(&context));
        }
        assert_eq!((ALLOCATOR.allocations(), take_log()), (before, Vec::new()));
    });
}
