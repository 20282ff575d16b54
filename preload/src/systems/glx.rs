//! The questions that we ask GLX. An X error would reach the app's handler, which by default ends
//! it. So a window's size is asked through XCB, which gives errors to whoever asked.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::sync::LazyLock;

use tilescope::Target;
use tilescope_gl::Data;
use tilescope_injection::{Api, Kind, Measurement, Place};
use tilescope_sampler::warn_once;

use crate::libraries;

const WIDTH: i32 = 0x801D;
const HEIGHT: i32 = 0x801E;

#[repr(C)]
struct Geometry {
    before: [u32; 4],
    size_px: [u16; 2],
}

struct Xcb {
    connection: unsafe extern "C" fn(Data) -> Data,
    ask: unsafe extern "C" fn(Data, u32) -> u32,
    reply: unsafe extern "C" fn(Data, u32, &mut *mut c_void) -> *mut Geometry,
}

#[allow(clippy::missing_transmute_annotations)]
static XCB: LazyLock<Option<Xcb>> = LazyLock::new(|| {
    // SAFETY: each pointer is the function whose type the field has.
    let load = || unsafe {
        Some(Xcb {
            connection: std::mem::transmute(libraries::open(
                c"libX11-xcb.so.1",
                c"XGetXCBConnection",
            )?),
            ask: std::mem::transmute(libraries::open(c"libxcb.so.1", c"xcb_get_geometry")?),
            reply: std::mem::transmute(libraries::open(c"libxcb.so.1", c"xcb_get_geometry_reply")?),
        })
    };
    load().or_else(|| {
        warn_once!("GLX windows are not followed, as libX11-xcb.so.1 is missing");
        None
    })
});

pub(super) struct Glx {
    current_context: extern "system" fn() -> Data,
    current_drawable: extern "system" fn() -> Data,
    query_drawable: unsafe extern "system" fn(Data, Data, i32, &mut u32),
}

impl Glx {
    /// # Safety
    /// `find` must give the function of each name.
    #[allow(clippy::missing_transmute_annotations)]
    pub unsafe fn load(find: impl Fn(&CStr) -> Option<Data>) -> Option<Self> {
        // SAFETY: each pointer is the function whose type the field has.
        Some(unsafe {
            Self {
                current_context: std::mem::transmute(find(c"glXGetCurrentContext")?),
                current_drawable: std::mem::transmute(find(c"glXGetCurrentDrawable")?),
                query_drawable: std::mem::transmute(find(c"glXQueryDrawable")?),
            }
        })
    }
}

impl Api for Glx {
    fn kind(&self) -> Kind {
        Kind::Glx
    }

    fn current_context(&self) -> Data {
        (self.current_context)()
    }

    fn current_surface(&self) -> Data {
        (self.current_drawable)()
    }

    /// `display` is the one in the app's call, and an offscreen drawable has not been destroyed.
    fn measure(&self, display: Data, drawable: Data, place: Place) -> Option<Measurement> {
        let [width, height] = match place {
            _ if display.is_null() => return None,
            Place::X11 { window, .. } => window_size(display, window)?.map(u32::from),
            _ => [WIDTH, HEIGHT].map(|attribute| {
                let mut value = 0;
                // SAFETY: the app is using this display.
                unsafe { (self.query_drawable)(display, drawable, attribute, &mut value) };
                value
            }),
        };
        Some(Measurement { target: Target::window(width, height), keeps_pixels: false })
    }
}

fn window_size(display: Data, window: u32) -> Option<[u16; 2]> {
    let (xcb, mut error) = (XCB.as_ref()?, std::ptr::null_mut());
    // SAFETY: the app is using this display, and both results are null or ours to free.
    unsafe {
        let connection = (xcb.connection)(display);
        let reply = (xcb.reply)(connection, (xcb.ask)(connection, window), &mut error);
        let size_px = reply.as_ref().map(|it| it.size_px);
        [reply.cast(), error].into_iter().for_each(|it| libc::free(it));
        size_px
    }
}
