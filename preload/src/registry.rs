//! Follows the app's contexts, share groups and surfaces.
//!
//! EGL reuses handles, and GL names mean something only in their own context or share group. So
//! each context gets an id that is never used again, and an overlay's objects are deleted only
//! while a context that really holds them is current.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::window::Window;
use crate::{Data, contained, egl};

/// Past this many, the oldest are left to go with their contexts.
const MAX_ORPHANS: usize = 64;

/// The window of one surface in one context. It is `None` until the first swap makes it.
#[derive(Clone, Default)]
pub struct SharedWindow(Arc<Mutex<Option<Window>>>);

impl SharedWindow {
    pub fn with<T>(&self, work: impl FnOnce(&mut Option<Window>) -> T) -> T {
        // A context is current on one thread at a time, so this is never contended.
        work(&mut lock(&self.0))
    }
}

#[derive(Clone, Copy, Default)]
struct Context {
    id: u64,
    share_group: u64,
    display: usize,
    has_programs: bool,
}

struct Entry {
    context: Context,
    surface: usize,
    window: SharedWindow,
}

struct Registry {
    contexts: BTreeMap<usize, Context>,
    windows: Vec<Entry>,
    /// Windows that are gone, but whose GL objects may not be.
    orphans: Vec<Entry>,
    last_id: u64,
}

static REGISTRY: Mutex<Registry> = Mutex::new(Registry {
    contexts: BTreeMap::new(),
    windows: Vec::new(),
    orphans: Vec::new(),
    last_id: 0,
});
/// Counts removals, so that a frame can trust its thread's last look-up without the lock.
static GENERATION: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The context, surface and generation of the last swap, and their window.
    static LAST: RefCell<Option<([usize; 3], SharedWindow)>> = const { RefCell::new(None) };
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Registry {
    fn add_context(
        &mut self,
        display: Data,
        handle: Data,
        share: Data,
        has_programs: bool,
    ) -> Context {
        self.forget_contexts(|known, _| known == handle.addr());
        self.last_id += 1;
        let share_group =
            self.contexts.get(&share.addr()).map_or(self.last_id, |it| it.share_group);
        let context =
            Context { id: self.last_id, share_group, display: display.addr(), has_programs };
        self.contexts.insert(handle.addr(), context);
        context
    }

    fn forget_contexts(&mut self, is_gone: impl Fn(usize, &Context) -> bool) {
        self.contexts.retain(|handle, context| !is_gone(*handle, context));
        let live: Vec<_> = self.contexts.values().copied().collect();
        self.orphan_windows(|entry| live.iter().all(|it| it.id != entry.context.id));
        self.orphans
            .retain(|entry| live.iter().any(|it| it.share_group == entry.context.share_group));
    }

    fn orphan_windows(&mut self, is_gone: impl Fn(&Entry) -> bool) {
        self.orphans.extend(self.windows.extract_if(.., |entry| is_gone(entry)));
        self.orphans.drain(..self.orphans.len().saturating_sub(MAX_ORPHANS));
        GENERATION.fetch_add(1, Relaxed);
    }

    /// The orphans whose objects can be deleted while `current` is.
    fn take_orphans(&mut self, current: Context) -> Vec<Entry> {
        let is_live = |id| self.contexts.values().any(|it| it.id == id);
        let can_delete = |entry: &mut Entry| {
            entry.context.id == current.id
                || entry.context.share_group == current.share_group && !is_live(entry.context.id)
        };
        self.orphans.extract_if(.., can_delete).collect()
    }
}

pub fn context_created(display: Data, context: Data, share: Data) {
    crate::on_first_context();
    let has_programs = egl::has_programs(display, context);
    lock(&REGISTRY).add_context(display, context, share, has_programs);
}

pub fn made_current(context: Data) {
    let known = lock(&REGISTRY).contexts.get(&context.addr()).copied().unwrap_or_default();
    tilescope::internal::context_changed(known.id, known.share_group, known.has_programs);
    crate::window::expect_drawing();
}

/// Once `destroy` returns, another thread may be given the same handle, so the id is noted first.
pub fn context_destroyed(context: Data, destroy: impl FnOnce() -> u32) -> u32 {
    let id = contained(|| lock(&REGISTRY).contexts.get(&context.addr()).map(|it| it.id));
    let result = destroy();
    if result != 0 {
        contained(|| lock(&REGISTRY).forget_contexts(|_, known| Some(known.id) == id));
    }
    result
}

pub fn surface_destroyed(surface: Data) {
    lock(&REGISTRY).orphan_windows(|entry| entry.surface == surface.addr());
}

pub fn terminated(display: Data) {
    lock(&REGISTRY).forget_contexts(|_, context| context.display == display.addr());
}

/// The window of `surface`, if this thread draws to it.
pub fn current_window(display: Data, surface: Data) -> Option<SharedWindow> {
    let context = egl::context_drawing_to(surface)?;
    let key = [context.addr(), surface.addr(), GENERATION.load(Relaxed)];
    let cached = |last: &RefCell<_>| match &mut *last.borrow_mut() {
        Some((known, window)) if *known == key => SharedWindow::clone(window),
        stale => stale.insert((key, find_window(display, context, surface))).1.clone(),
    };
    LAST.try_with(cached).ok()
}

fn find_window(display: Data, handle: Data, surface: Data) -> SharedWindow {
    let mut registry = lock(&REGISTRY);
    let known = registry.contexts.get(&handle.addr()).copied();
    let context =
        known.unwrap_or_else(|| registry.add_context(display, handle, std::ptr::null(), false));
    let is_match =
        |entry: &Entry| entry.context.id == context.id && entry.surface == surface.addr();
    let window =
        registry.windows.iter().find(|it| is_match(it)).map(|it| it.window.clone()).unwrap_or_else(
            || {
                let window = SharedWindow::default();
                registry.windows.push(Entry {
                    context,
                    surface: surface.addr(),
                    window: window.clone(),
                });
                window
            },
        );
    let orphans = registry.take_orphans(context);
    drop(registry);
    for orphan in orphans {
        match orphan.window.with(Option::take).map(Window::into_overlay) {
            Some(overlay) if orphan.context.id == context.id => overlay.destroy(),
            Some(overlay) => egl::delete_shared_objects(overlay),
            None => {}
        }
    }
    window
}
