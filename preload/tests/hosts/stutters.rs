//! `stutters.c` in Rust, whose locks and channels do not say which thread they wait for.

use std::ffi::c_void;
use std::hint::black_box;
use std::ptr::{null, null_mut};
use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

type Handle = *mut c_void;

#[link(name = "EGL")]
unsafe extern "C" {
    fn eglGetDisplay(native: Handle) -> Handle;
    fn eglInitialize(display: Handle, major: *mut i32, minor: *mut i32) -> u32;
    fn eglChooseConfig(
        display: Handle,
        wanted: *const i32,
        found: *mut Handle,
        room: i32,
        count: *mut i32,
    ) -> u32;
    fn eglCreatePbufferSurface(display: Handle, config: Handle, size: *const i32) -> Handle;
    fn eglCreateContext(
        display: Handle,
        config: Handle,
        share: Handle,
        version: *const i32,
    ) -> Handle;
    fn eglMakeCurrent(display: Handle, draw: Handle, read: Handle, context: Handle) -> u32;
    fn eglSwapBuffers(display: Handle, surface: Handle) -> u32;
    fn prctl(option: i32, ...) -> i32;
}

const HITCH: Duration = Duration::from_millis(150);
static CACHE: Mutex<()> = Mutex::new(());

#[inline(never)]
fn decode_cover() {
    let start = Instant::now();
    while start.elapsed() < HITCH {
        black_box((0..10_000u32).fold(0u32, |sum, step| black_box(sum.wrapping_mul(31) ^ step)));
    }
}

#[inline(never)]
fn back_off() {
    std::thread::sleep(HITCH);
    black_box(1);
}

#[inline(never)]
fn fill_cache(answer: &mpsc::Sender<()>) {
    let _held = CACHE.lock();
    answer.send(()).unwrap();
    std::thread::sleep(HITCH);
}

fn main() {
    const NONE: i32 = 0x3038;
    let what = &*std::env::args().nth(1).unwrap().leak();
    let ((ask, asked), (answer, answered)) = (mpsc::channel(), mpsc::channel());
    let load = move || {
        for () in asked {
            match what {
                "lock" => fill_cache(&answer),
                "thread-computes" => decode_cover(),
                _ => back_off(),
            }
            if what != "lock" {
                answer.send(()).unwrap();
            }
        }
    };
    std::thread::Builder::new().name("loader".into()).spawn(load).unwrap();
    // SAFETY: these are the calls of `pbuffer.h`, and every list ends.
    let (display, surface) = unsafe {
        prctl(15, c"gui".as_ptr());
        let (display, mut config) = (eglGetDisplay(null_mut()), null_mut());
        eglInitialize(display, null_mut(), null_mut());
        eglChooseConfig(display, [0x3033, 1, 0x3040, 4, NONE].as_ptr(), &mut config, 1, &mut 0);
        let surface = eglCreatePbufferSurface(display, config, null());
        let context = eglCreateContext(display, config, null_mut(), [0x3098, 2, NONE].as_ptr());
        assert_eq!(eglMakeCurrent(display, surface, surface, context), 1);
        (display, surface)
    };
    for frame in 1..5000 {
        std::thread::sleep(Duration::from_millis(16));
        match what {
            _ if frame % 20 != 0 || frame <= 40 => {}
            "computes" => decode_cover(),
            "sleeps" => back_off(),
            _ => {
                ask.send(()).unwrap();
                answered.recv().unwrap();
                drop(CACHE.lock());
            }
        }
        // SAFETY: both are still current.
        unsafe { eglSwapBuffers(display, surface) };
    }
}
