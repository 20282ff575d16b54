//! Which context and surface each of the app's handles stands for.
//!
//! A thread holds on to what it has current. So, as in EGL and GLX, something that is destroyed while
//! current lives until it is released, though its handle may be forgotten here at once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tilescope_gl::Data;

use crate::front::front;
use crate::system::{Kind, Measurement, Place, System};
use crate::window::{Context, Surface};

/// EGL's handles mean something only in their own display, and displays in their own EGL. Those of
/// GLX hold on every connection.
#[derive(Clone, Copy)]
pub struct Display<'a> {
    pub system: &'a Arc<System>,
    pub handle: Data,
}

#[derive(Default)]
struct Objects {
    /// Calls of `eglInitialize` that no `eglTerminate` has matched.
    references: u32,
    /// The platform, if the app has named one, and the native display.
    native: (Option<u32>, usize),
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
        [self.system.id, if self.system.api.kind() == Kind::Glx { 0 } else { self.handle.addr() }]
    }

    fn with<T>(self, work: impl FnOnce(&mut Objects) -> T) -> T {
        work(displays().entry(self.key()).or_default())
    }

    pub fn opened(self, platform: Option<u32>, native: Data) {
        self.with(|objects| objects.native = (platform, native.expose_provenance()));
    }

    pub fn native(self) -> (Option<u32>, usize) {
        self.with(|objects| objects.native)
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
        if references == 1 || !self.system.api.is_initialised(self.handle) {
            let native = self.native();
            let _gone = self.with(|objects| {
                std::mem::replace(objects, Objects { native, ..Objects::default() })
            });
        }
    }

    pub fn context_created(self, handle: Data, share: Data) -> Arc<Context> {
        crate::life::on_first_context();
        let shares_with = self.known_context(share);
        let context = Arc::new(Context::new(self.system.queries(), shares_with.as_deref()));
        self.with(|objects| objects.contexts.insert(handle.addr(), Arc::clone(&context)));
        context
    }

    pub fn surface_created(self, handle: Data, place: Place) {
        self.with(|objects| objects.surfaces.insert(handle.addr(), Arc::new(Surface::new(place))));
    }

    /// That of a surface whose making was not seen. GLX draws to plain X windows too.
    fn place_of_unknown(self, handle: Data) -> Place {
        match self.system.api.kind() {
            Kind::Egl => Place::Unknown,
            Kind::Glx => Place::X11 { window: handle.addr() as u32, is_sure: true },
        }
    }

    pub fn measure(self, handle: Data) -> Option<Measurement> {
        let place = self.known_surface(handle).map_or(self.place_of_unknown(handle), |it| it.place);
        self.system.api.measure(self.handle, handle, place)
    }

    /// Nothing that is hooked says when a plain X window is destroyed.
    pub fn forget_dead_windows(self) {
        let known = self.with(|objects| objects.surfaces.clone());
        for (handle, surface) in known.iter().filter(|it| it.1.place != Place::Offscreen) {
            if self.measure(std::ptr::without_provenance(*handle)).is_none() {
                self.surface_destroyed(surface);
            }
        }
    }

    pub fn known_context(self, handle: Data) -> Option<Arc<Context>> {
        displays().get(&self.key())?.contexts.get(&handle.addr()).cloned()
    }

    pub fn known_surface(self, handle: Data) -> Option<Arc<Surface>> {
        displays().get(&self.key())?.surfaces.get(&handle.addr()).cloned()
    }

    /// For a handle that the window system has just accepted.
    pub fn context(self, handle: Data) -> Arc<Context> {
        self.known_context(handle).unwrap_or_else(|| self.context_created(handle, std::ptr::null()))
    }

    /// For a handle that the window system has just accepted.
    pub fn surface(self, handle: Data) -> Arc<Surface> {
        self.with(|objects| {
            Arc::clone(
                objects
                    .surfaces
                    .entry(handle.addr())
                    .or_insert_with(|| Arc::new(Surface::new(self.place_of_unknown(handle)))),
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
        front().surface_destroyed(surface.place);
    }
}
