//! Stands one of our functions in front of one of the driver's.

use std::ffi::c_void;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// One name can lead to several functions in a process: a library's export, its dispatch stub,
/// another tool's hook. Each gets a wrapper of its own, so that a call ends where it would have.
pub struct Hook {
    /// The function's.
    pub name: &'static str,
    #[doc(hidden)]
    pub wrappers: fn() -> [*const c_void; 3],
    #[doc(hidden)]
    pub reals: &'static [AtomicPtr<c_void>; 3],
}

/// Makes a [`Hook`] whose wrappers evaluate `$body`, with the wrapped function as `$real`.
#[doc(hidden)]
#[macro_export]
macro_rules! hook {
    ($name:ident($($argument:ident: $kind:ty),*) $(-> $result:ty)?, |$real:ident| $body:expr) => {{
        use ::std::ffi::c_void;
        use ::std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
        type Real = extern "system" fn($($kind),*) $(-> $result)?;
        static REALS: [AtomicPtr<c_void>; 3] = [const { AtomicPtr::new(::std::ptr::null_mut()) }; 3];
        #[allow(clippy::too_many_arguments)]
        #[inline(never)]
        fn call($($argument: $kind,)* $real: Real) $(-> $result)? {
            $body
        }
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system" fn wrapper<const SLOT: usize>($($argument: $kind),*) $(-> $result)? {
            // SAFETY: `wrap` stored a function of this name here before it gave out this wrapper,
            // and the caller vouches for the arguments.
            call($($argument,)* unsafe { ::std::mem::transmute::<*mut c_void, Real>(REALS[SLOT].load(Relaxed)) })
        }
        $crate::internal::Hook {
            name: stringify!($name),
            wrappers: || [wrapper::<0> as _, wrapper::<1> as _, wrapper::<2> as _],
            reals: &REALS,
        }
    }};
}

impl Hook {
    /// A wrapper for `real`, or `real` itself if it is null or no wrapper is left.
    ///
    /// # Safety
    /// `real` must be null or a function of this hook's name.
    pub unsafe fn wrap(&self, real: *const c_void) -> *const c_void {
        let wrappers = (self.wrappers)();
        if real.is_null() || wrappers.contains(&real) {
            return real;
        }
        let take = |slot: &AtomicPtr<c_void>| {
            let result =
                slot.compare_exchange(std::ptr::null_mut(), real.cast_mut(), Relaxed, Relaxed);
            result.is_ok() || result == Err(real.cast_mut())
        };
        self.reals.iter().position(take).map_or(real, |slot| wrappers[slot])
    }

    /// Undoes [`Self::wrap`].
    pub fn unwrap(&self, pointer: *const c_void) -> *const c_void {
        let slot = (self.wrappers)().iter().position(|wrapper| *wrapper == pointer);
        slot.map_or(pointer, |slot| self.reals[slot].load(Relaxed).cast_const())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_of_one_name_keeps_its_own_callers() {
        type Function = extern "system" fn(u32) -> u32;
        extern "system" fn plus<const AMOUNT: u32>(value: u32) -> u32 {
            value + AMOUNT
        }
        let hook = crate::hook!(plus(value: u32) -> u32, |real| 10 * real(value));
        let functions: [Function; 5] = [plus::<1>, plus::<2>, plus::<1>, plus::<3>, plus::<4>];
        // SAFETY: each pointer is a function of that type, before and after wrapping.
        let wrapped = functions.map(|real| unsafe {
            std::mem::transmute::<*const c_void, Function>(hook.wrap(real as _))
        });
        assert_eq!(wrapped.map(|function| function(0)), [10, 20, 10, 30, 4]);
        assert_eq!(hook.unwrap(wrapped[1] as _), functions[1] as _);
    }
}
