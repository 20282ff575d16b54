//! The functions that this library exports in the place of EGL's and GL's.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use tilescope::internal::{Call, Hook, Image, around, texel_bytes};

use crate::{Data, contained, egl, lookup, registry, window};

/// Defines the symbol `$name`, which evaluates `$body` with the function behind it as `$real`.
macro_rules! export {
    ($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?, |$real:ident| $body:expr) => {
        #[unsafe(no_mangle)]
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system" fn $name($($argument: $kind),*) $(-> $result)? {
            type Real = extern "system" fn($($kind),*) $(-> $result)?;
            static REAL: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
            let pointer = resolve(&REAL, concat!(stringify!($name), "\0"));
            // SAFETY: the pointer is null, which is `None`, or the function of this name.
            match unsafe { std::mem::transmute::<Data, Option<Real>>(pointer) } {
                Some($real) => $body,
                None => Default::default(),
            }
        }
    };
}

#[inline]
fn resolve(cache: &AtomicPtr<c_void>, name_and_zero: &str) -> Data {
    if cache.load(Relaxed).is_null() {
        let name = CStr::from_bytes_with_nul(name_and_zero.as_bytes()).unwrap_or_default();
        cache.store(lookup::behind_us(name).cast_mut(), Relaxed);
    }
    cache.load(Relaxed)
}

macro_rules! timed {
    ([] $($rest:tt)*) => {};
    ([$name:ident $($others:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)? => $call:expr) => {
        export!($name($($argument: $kind),*) $(-> $result)?, |real| {
            around(stringify!($name), $call, || real($($argument),*))
        });
        timed!([$($others)*] ($($argument: $kind),*) $(-> $result)? => $call);
    };
}

tilescope::hooked_calls!(timed);

/// Each is exported, for apps that link EGL, and has a hook, for those that look it up.
macro_rules! egl_calls {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $result:ty = |$real:ident| $body:expr;)*) => {
        $(export!($name($($argument: $kind),*) -> $result, |$real| $body);)*

        pub fn egl_hook(name: &[u8]) -> Option<&'static Hook> {
            static HOOKS: &[Hook] =
                &[$(tilescope::hook!($name($($argument: $kind),*) -> $result, |$real| $body)),*];
            HOOKS.iter().find(|hook| hook.name.as_bytes() == name)
        }
    };
}

egl_calls! {
    eglGetProcAddress(name: *const c_char) -> Data = |real| look_up(name, real(name));

    eglSwapBuffers(display: Data, surface: Data) -> u32 = |real| {
        window::swap("eglSwapBuffers", display, surface, &[], |_| real(display, surface))
    };
    eglSwapBuffersWithDamageKHR(display: Data, surface: Data, rects: Rects, count: i32) -> u32 = |real| {
        swap_with_damage("eglSwapBuffersWithDamageKHR", display, surface, rects, count, real)
    };
    eglSwapBuffersWithDamageEXT(display: Data, surface: Data, rects: Rects, count: i32) -> u32 = |real| {
        swap_with_damage("eglSwapBuffersWithDamageEXT", display, surface, rects, count, real)
    };
    eglSetDamageRegionKHR(display: Data, surface: Data, rects: Rects, count: i32) -> u32 = |real| {
        let wider = contained(|| window::widen_damage(display, surface, as_slice(rects, count)));
        pass_damage(wider.as_deref(), display, surface, rects, count, real)
    };
    eglQuerySurface(display: Data, surface: Data, attribute: i32, value: Option<&mut i32>) -> u32 = |real| {
        // Asked first, so that the app's call is the one that sets EGL's error.
        let is_stale = attribute == egl::BUFFER_AGE && contained(|| window::needs_full_repaint(display, surface));
        let mut value = value;
        let result = real(display, surface, attribute, value.as_deref_mut());
        if let Some(age) = value.filter(|_| is_stale && result != 0) {
            *age = 0;
        }
        result
    };

    eglCreateContext(display: Data, config: Data, share: Data, attributes: Data) -> Data = |real| {
        let context = real(display, config, share, attributes);
        if !context.is_null() {
            contained(|| registry::context_created(display, context, share));
        }
        context
    };
    eglMakeCurrent(display: Data, draw: Data, read: Data, context: Data) -> u32 = |real| {
        on_success(real(display, draw, read, context), || registry::made_current(context))
    };
    eglDestroyContext(display: Data, context: Data) -> u32 = |real| {
        registry::context_destroyed(context, || real(display, context))
    };
    eglDestroySurface(display: Data, surface: Data) -> u32 = |real| {
        on_success(real(display, surface), || registry::surface_destroyed(surface))
    };
    eglTerminate(display: Data) -> u32 = |real| on_success(real(display), || registry::terminated(display));
}

type Rects = *const [i32; 4];
type WithDamage = extern "system" fn(Data, Data, Rects, i32) -> u32;

fn on_success(result: u32, follow: impl FnOnce()) -> u32 {
    if result != 0 {
        contained(follow);
    }
    result
}

fn look_up(name: *const c_char, real: Data) -> Data {
    // SAFETY: EGL has found a function by this name, so it is a string.
    if real.is_null() { real } else { unsafe { lookup::intercept(CStr::from_ptr(name), real) } }
}

/// Empty, which means the whole surface, also for arguments that EGL will refuse.
fn as_slice<'a>(rects: Rects, count: i32) -> &'a [[i32; 4]] {
    if rects.is_null() || count <= 0 {
        return &[];
    }
    // SAFETY: the app has passed that many rectangles, for the length of its call.
    unsafe { std::slice::from_raw_parts(rects, count as usize) }
}

fn swap_with_damage(
    name: &'static str,
    display: Data,
    surface: Data,
    rects: Rects,
    count: i32,
    real: WithDamage,
) -> u32 {
    window::swap(name, display, surface, as_slice(rects, count), |wider| {
        pass_damage(wider, display, surface, rects, count, real)
    })
}

fn pass_damage(
    wider: Option<&[[i32; 4]]>,
    display: Data,
    surface: Data,
    rects: Rects,
    count: i32,
    real: WithDamage,
) -> u32 {
    match wider {
        Some(wider) => real(display, surface, wider.as_ptr(), wider.len() as i32),
        None => real(display, surface, rects, count),
    }
}

/// Called by every copy of Tilescope as it starts, with an address inside that copy.
#[unsafe(no_mangle)]
extern "C" fn tilescope_preload_stand_down(caller: Data) {
    if !lookup::is_ours(caller) {
        contained(crate::stand_down);
    }
}
