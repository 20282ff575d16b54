//! Stands one of our functions in front of one of the driver's.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::hash::BuildHasher as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering::Relaxed};

use arc_swap::ArcSwapOption;
use tilescope_sampler::os;

use crate::Data;

/// One name can lead to several functions in a process: a library's export, its dispatch stub,
/// another tool's hook, another driver's function.
pub const SITES_PER_NAME: usize = 4;

/// One wrapped function. `Driver` is what the hook needs to know of where it came from.
pub struct Site<Driver> {
    pub name: &'static str,
    real: AtomicPtr<c_void>,
    /// Stands for the library that held `real` when it was wrapped, or is 0.
    library: AtomicU64,
    driver: ArcSwapOption<Driver>,
}

impl<Driver> Site<Driver> {
    #[doc(hidden)]
    pub const fn for_names<const NAMES: usize>(
        names: [&'static str; NAMES],
    ) -> [[Self; SITES_PER_NAME]; NAMES] {
        let mut sites = [const { [const { Self::unused() }; SITES_PER_NAME] }; NAMES];
        let mut index = 0;
        while index < NAMES * SITES_PER_NAME {
            sites[index / SITES_PER_NAME][index % SITES_PER_NAME].name =
                names[index / SITES_PER_NAME];
            index += 1;
        }
        sites
    }

    const fn unused() -> Self {
        Self {
            name: "",
            real: AtomicPtr::new(std::ptr::null_mut()),
            library: AtomicU64::new(0),
            driver: ArcSwapOption::const_empty(),
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn real(&self) -> Data {
        self.real.load(Relaxed)
    }

    pub fn driver(&self) -> Option<Arc<Driver>> {
        self.driver.load_full()
    }

    /// For a function that was wrapped before its driver could be asked anything.
    pub fn driver_or_else(
        &self,
        find: impl FnOnce() -> Option<Arc<Driver>>,
    ) -> Option<Arc<Driver>> {
        self.driver().or_else(|| find().inspect(|found| self.driver.store(Some(Arc::clone(found)))))
    }

    /// Takes this site for `real`, if it holds that already or what it holds is `unneeded`.
    fn claim(&self, real: Data, unneeded: Data) -> bool {
        let swapped =
            self.real.compare_exchange(unneeded.cast_mut(), real.cast_mut(), Relaxed, Relaxed);
        swapped.is_ok() || swapped == Err(real.cast_mut())
    }

    fn is_unloaded(&self) -> bool {
        ![0, library_mark(self.real())].contains(&self.library.load(Relaxed))
    }
}

/// Changes when the library at an address is unloaded, replaced or moved.
fn library_mark(address: Data) -> u64 {
    let hash = |place: os::Place| {
        // SAFETY: the name is the loader's own, of a library that it has just found loaded.
        let file = unsafe { CStr::from_ptr(place.file) };
        foldhash::fast::FixedState::default().hash_one((place.library_start, file))
    };
    os::place_of(address).map_or(0, hash)
}

/// The wrappers of one name. Each function gets its own, so that a call ends where it would have.
pub struct Hook<Driver: 'static> {
    #[doc(hidden)]
    pub sites: &'static [Site<Driver>; SITES_PER_NAME],
    #[doc(hidden)]
    pub wrappers: fn() -> [Data; SITES_PER_NAME],
}

/// Makes the [`Hook`]s of some names with one signature. Their wrappers evaluate `$body`, with the
/// wrapped function as `$real` and its [`Site`] as `$site`.
#[macro_export]
macro_rules! hooks {
    ([$($name:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)?, |$site:ident: $driver:ty, $real:ident| $body:expr) => {{
        use $crate::{Data, Hook, SITES_PER_NAME, Site};
        // The app's debug callback may throw through the driver, and so through us.
        type Real = extern "system-unwind" fn($($kind),*) $(-> $result)?;
        #[allow(non_camel_case_types, clippy::enum_variant_names)]
        enum Name { $($name),* }
        const NAMES: usize = [$(Name::$name),*].len();
        static SITES: [[Site<$driver>; SITES_PER_NAME]; NAMES] = Site::for_names([$(stringify!($name)),*]);
        #[allow(clippy::too_many_arguments)]
        #[inline(never)]
        fn call($($argument: $kind,)* $site: &'static Site<$driver>) $(-> $result)? {
            // SAFETY: `wrap` stored a function of this name here before it gave out a wrapper,
            // and the wrapper's caller vouches for the arguments.
            let $real = unsafe { ::std::mem::transmute::<Data, Real>($site.real()) };
            $body
        }
        #[allow(clippy::too_many_arguments)]
        unsafe extern "system-unwind" fn wrapper<const NAME: usize, const SITE: usize>($($argument: $kind),*) $(-> $result)? {
            call($($argument,)* &SITES[NAME][SITE])
        }
        fn wrappers<const NAME: usize>() -> [Data; SITES_PER_NAME] {
            [wrapper::<NAME, 0> as _, wrapper::<NAME, 1> as _, wrapper::<NAME, 2> as _, wrapper::<NAME, 3> as _]
        }
        static HOOKS: [Hook<$driver>; NAMES] =
            [$(Hook { sites: &SITES[Name::$name as usize], wrappers: wrappers::<{ Name::$name as usize }> }),*];
        &HOOKS
    }};
}

impl<Driver> Hook<Driver> {
    pub fn name(&self) -> &'static str {
        self.sites[0].name
    }

    /// The hook of a name in a table whose rows [`hooks!`] made.
    pub fn find(table: &[&'static [Self]], name: &[u8]) -> Option<&'static Self> {
        table.iter().copied().flatten().find(|hook| hook.name().as_bytes() == name)
    }

    /// A wrapper for `real`, or `None` if no wrapper is left.
    ///
    /// It takes no lock, since a library's constructor may be looking up while another thread is.
    ///
    /// # Safety
    /// `real` must be null or a function of this hook's name.
    pub unsafe fn wrap(&self, real: Data, driver: Option<Arc<Driver>>) -> Option<Data> {
        let wrappers = (self.wrappers)();
        if real.is_null() || wrappers.contains(&real) {
            return Some(real);
        }
        let mut sites = self.sites.iter();
        let index =
            (sites.clone().position(|site| site.claim(real, std::ptr::null()))).or_else(|| {
                sites.position(|site| site.is_unloaded() && site.claim(real, site.real()))
            })?;
        self.sites[index].library.store(library_mark(real), Relaxed);
        self.sites[index].driver.store(driver);
        Some(wrappers[index])
    }

    /// Undoes [`Self::wrap`].
    pub(crate) fn unwrap(&self, pointer: Data) -> Data {
        let index = (self.wrappers)().iter().position(|wrapper| *wrapper == pointer);
        index.map_or(pointer, |index| self.sites[index].real())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_function_of_one_name_keeps_its_own_callers_and_driver() {
        type Function = extern "system-unwind" fn(u32) -> u32;
        extern "system-unwind" fn plus<const AMOUNT: u32>(value: u32) -> u32 {
            value + AMOUNT
        }
        let [hook] = hooks!([plus] (value: u32) -> u32, |site: u32, real| *site.driver().unwrap() + real(value));
        let functions: [(Function, u32); 6] = [
            (plus::<1>, 10),
            (plus::<2>, 20),
            (plus::<1>, 10),
            (plus::<3>, 30),
            (plus::<4>, 40),
            (plus::<5>, 50),
        ];
        // SAFETY: each pointer is a function of that type, before and after wrapping.
        let wrapped = functions.map(|(real, driver)| unsafe {
            hook.wrap(real as _, Some(Arc::new(driver)))
                .map(|it| std::mem::transmute::<Data, Function>(it))
        });
        let results = wrapped.map(|function| function.map(|function| function(0)));
        assert_eq!(results, [Some(11), Some(22), Some(11), Some(33), Some(44), None]);
        assert_eq!(hook.unwrap(wrapped[1].unwrap() as _), functions[1].0 as _);
    }
}
