//! Which context and surface each of the app's EGL handles stands for.
//!
//! A thread holds on to what it has current. So, as in EGL, something that is destroyed while
//! current lives until it is released, though its handle may be forgotten here at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tilescope_gl::Data;

use super::driver::Egl;
use crate::window::{Context, Surface};

/// Handles mean something only in their own display, and displays in their own EGL.
#[derive(Clone, Copy)]
pub struct Display<'a> {
    pub egl: &'a Arc<Egl>,
    pub handle: Data,
}

#[derive(Default)]
struct Objects {
    /// Calls of `eglInitialize` that no `eglTerminate` has matched.
    references: u32,
    contexts: BTreeMap<usize, Arc<Context>>,
    surfaces: BTreeMap<usize, Arc<Surface>>,
}

type Displays = BTreeMap<[usize; 2], Objects>;

/// It is never held across a call into the driver.
fn displays() -> MutexGuard<'static, Displays> {
    static DISPLAYS: Mutex<Displays> = Mutex::new(BTreeMap::new());
    DISPLAYS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Display<'_> {
    pub fn key(self) -> [usize; 2] {
        [self.egl.id(), self.handle.addr()]
    }

    fn with<T>(self, work: impl FnOnce(&mut Objects) -> T) -> T {
        work(displays().entry(self.key()).or_default())
    }

    pub fn initialised(self) {
        self.with(|objects| objects.references = objects.references.saturating_add(1));
    }

    /// Some EGLs count references, and only drop one. Only after several can the two kinds differ.
    pub fn terminated(self) {
        let references = self.with(|objects| {
            let before = objects.references;
            objects.references = before.saturating_sub(1);
            before
        });
        if references == 1 || !self.egl.is_initialised(self.handle) {
            let _gone = displays().remove(&self.key());
        }
    }

    pub fn context_created(self, handle: Data, share: Data) -> Arc<Context> {
        crate::life::on_first_context();
        let shares_with = self.known_context(share);
        let context = Arc::new(Context::new(self.egl.queries(), shares_with.as_deref()));
        self.with(|objects| objects.contexts.insert(handle.addr(), Arc::clone(&context)));
        context
    }

    pub fn offscreen_surface_created(self, handle: Data) {
        self.with(|objects| objects.surfaces.insert(handle.addr(), Arc::new(Surface::new(true))));
    }

    pub fn known_context(self, handle: Data) -> Option<Arc<Context>> {
        displays().get(&self.key())?.contexts.get(&handle.addr()).cloned()
    }

    pub fn known_surface(self, handle: Data) -> Option<Arc<Surface>> {
        displays().get(&self.key())?.surfaces.get(&handle.addr()).cloned()
    }

    /// For a handle that EGL has just accepted.
    pub fn context(self, handle: Data) -> Arc<Context> {
        self.known_context(handle).unwrap_or_else(|| self.context_created(handle, std::ptr::null()))
    }

    /// For a handle that EGL has just accepted.
    pub fn surface(self, handle: Data) -> Arc<Surface> {
        self.with(|objects| {
            Arc::clone(
                objects
                    .surfaces
                    .entry(handle.addr())
                    .or_insert_with(|| Arc::new(Surface::new(false))),
            )
        })
    }

    /// By the object, since another thread may already have been given its handle.
    pub fn context_destroyed(self, context: &Arc<Context>) {
        self.with(|objects| objects.contexts.retain(|_, known| !Arc::ptr_eq(known, context)));
    }

    /// Likewise.
    pub fn surface_destroyed(self, surface: &Arc<Surface>) {
        self.with(|objects| objects.surfaces.retain(|_, known| !Arc::ptr_eq(known, surface)));
    }
}
