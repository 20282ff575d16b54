//! The overlay in an app's surfaces and contexts, whatever its window system.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use tilescope::Rect;
use tilescope::internal::{InContext, OnSurface};
use tilescope_gl::Queries;
use tilescope_sampler::settings::live;

use crate::fences::Fences;
use crate::front::front;
use crate::system::{Measurement, Place};

/// Asking for a surface's size can be a round trip to the display server.
const SIZE_INTERVAL: Duration = Duration::from_millis(100);
/// As many as a swap chain has.
const BUFFERS: u8 = 4;
/// Past this many, the oldest are left to go with their share group.
const MAX_ORPHANS: usize = 64;

/// A context or surface is current on one thread at a time, so their locks are never contended.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// One of the app's surfaces. Its frames are its own, whichever contexts draw them.
pub struct Surface {
    pub place: Place,
    pub window: Arc<tilescope_gl::Window>,
    /// `None` until the first swap.
    overlay: Mutex<Option<Overlay>>,
}

impl Surface {
    pub fn new(place: Place) -> Self {
        Self { place, window: Arc::default(), overlay: Mutex::default() }
    }
}

/// The frames and pictures of a window that the app has given up, for the one that replaces it.
static PAUSED: Mutex<Option<OnSurface>> = Mutex::new(None);

impl Drop for Surface {
    fn drop(&mut self) {
        if self.place != Place::Offscreen
            && front().replaces_windows()
            && let Some(Overlay { mut on_surface, .. }) = lock(&self.overlay).take()
        {
            on_surface.pause();
            *lock(&PAUSED) = Some(on_surface);
        }
    }
}

/// One of the app's contexts. GL names mean something only in their own context or share group,
/// so the overlay's objects are kept here, and deleted only while a context that holds them is current.
pub struct Context {
    pub state: Arc<tilescope_gl::Context>,
    overlays: Mutex<Vec<(Weak<Surface>, InContext)>>,
    /// What destroyed contexts of the share group have left in it.
    orphans: Arc<Mutex<Vec<InContext>>>,
}

impl Drop for Context {
    fn drop(&mut self) {
        if tilescope_sampler::process::is_forked_child() {
            return;
        }
        let mut orphans = lock(&self.orphans);
        orphans.extend(lock(&self.overlays).drain(..).map(|(_, overlay)| overlay));
        let excess = orphans.len().saturating_sub(MAX_ORPHANS);
        orphans.drain(..excess);
    }
}

impl Context {
    pub fn new(queries: Arc<Queries>, shares_with: Option<&Self>) -> Self {
        Self {
            state: tilescope_gl::Context::new(queries, shares_with.map(|other| &*other.state)),
            overlays: Mutex::default(),
            orphans: shares_with.map(|other| Arc::clone(&other.orphans)).unwrap_or_default(),
        }
    }

    /// Runs `work` on a surface's frame, if this context has presented that surface before.
    /// It must be current for any GL call in `work`.
    pub fn with_frame<T>(
        &self,
        surface: &Arc<Surface>,
        work: impl FnOnce(&mut Frame<'_>) -> T,
    ) -> Option<T> {
        let (mut overlay, mut overlays) = (lock(&surface.overlay), lock(&self.overlays));
        let (_, objects) =
            overlays.iter_mut().find(|(own, _)| own.as_ptr() == Arc::as_ptr(surface))?;
        let mut frame = Frame { overlay: overlay.as_mut()?, objects };
        frame.begin(
            std::ptr::from_ref(self).addr(),
            surface.place == Place::Offscreen && !live::draws_into_pbuffers(),
        );
        Some(work(&mut frame))
    }

    /// Sets up what [`Self::with_frame`] needs, and deletes what is no longer needed. The context
    /// must be current.
    pub fn prepare(
        &self,
        surface: &Arc<Surface>,
        measure: impl FnOnce() -> Option<Measurement>,
        new_objects: impl FnOnce() -> InContext,
    ) -> Option<()> {
        if let missing @ None = &mut *lock(&surface.overlay) {
            *missing = Some(Overlay::new(surface, measure()?));
        }
        let orphans = std::mem::take(&mut *lock(&self.orphans));
        orphans.into_iter().for_each(|mut orphan| orphan.delete_shared_objects());
        let mut overlays = lock(&self.overlays);
        for (_, mut objects) in overlays.extract_if(.., |(surface, _)| surface.strong_count() == 0)
        {
            objects.delete_objects();
        }
        if !overlays.iter().any(|(own, _)| own.as_ptr() == Arc::as_ptr(surface)) {
            overlays.push((Arc::downgrade(surface), new_objects()));
        }
        Some(())
    }
}

struct Overlay {
    on_surface: OnSurface,
    measurement: Measurement,
    measured: Instant,
    /// The address of the context in which this frame has begun.
    begun_in: Option<usize>,
    has_repainted: bool,
    fences: Fences,
    /// What the overlay covers in the frame that is being drawn.
    area: Option<Rect>,
    /// Where it has lately been, and for how many more frames a buffer may still show it there.
    vacated: Vec<(Rect, u8)>,
}

impl Overlay {
    fn new(surface: &Surface, measurement: Measurement) -> Self {
        let is_offscreen = surface.place == Place::Offscreen;
        crate::life::on_first_swap(is_offscreen);
        let (window, paused) =
            (Arc::clone(&surface.window), lock(&PAUSED).take_if(|_| !is_offscreen));
        let on_surface = match paused {
            Some(paused) => paused.moved_to(window),
            None => OnSurface::new(window, Some(is_offscreen)),
        };
        front().attach_input(surface.place, on_surface.gate());
        Self {
            on_surface,
            measurement,
            measured: Instant::now(),
            begun_in: None,
            has_repainted: false,
            fences: Fences::default(),
            area: None,
            vacated: Vec::new(),
        }
    }
}

/// The frame that a context is drawing for a surface.
pub struct Frame<'a> {
    overlay: &'a mut Overlay,
    objects: &'a mut InContext,
}

impl Frame<'_> {
    /// Makes no GL call, and does nothing after a frame's first time.
    fn begin(&mut self, context: usize, is_barred: bool) {
        let Overlay { on_surface, begun_in, area, vacated, .. } = self.overlay;
        if begun_in.replace(context) != Some(context) {
            vacated.iter_mut().for_each(|(_, frames_left)| *frames_left -= 1);
            vacated.retain(|(_, frames_left)| *frames_left > 0);
            let previous = std::mem::replace(area, on_surface.advance(self.objects, is_barred));
            vacated.extend(previous.filter(|_| previous != *area).map(|rect| (rect, BUFFERS)));
        }
    }

    pub fn is_repaint_due(&self) -> bool {
        self.objects.is_repaint_due()
    }

    /// Best called before the app's first clear or draw, where it splits no pass. Never call it
    /// straight after a swap: a GL call there makes the driver pick the next buffer too early.
    pub fn repaint(&mut self) {
        if self.is_repaint_due() {
            self.overlay.on_surface.repaint(self.objects);
            self.overlay.has_repainted = true;
        }
    }

    pub fn fences(&mut self) -> &mut Fences {
        &mut self.overlay.fences
    }

    /// Draws the overlay ahead of the fence that closes the frame.
    pub fn composite(&mut self) {
        self.repaint();
        self.overlay.on_surface.composite(self.objects, self.overlay.measurement.target());
    }

    /// Ends the frame just before the swap, and draws the overlay if that is still to do.
    pub fn finish(&mut self, measure: impl FnOnce() -> Option<Measurement>) -> Option<()> {
        let is_drawn = self.overlay.fences.end_frame();
        if !is_drawn {
            // No drawing call was seen in this frame, or the app's state allowed no repaint in it.
            self.repaint();
        }
        let Overlay { on_surface, measurement, measured, begun_in, has_repainted, .. } =
            self.overlay;
        *begun_in = None;
        // Asking for the size and repainting are both slow, so they go in different frames.
        let patience = if std::mem::take(has_repainted) { 2 } else { 1 };
        if measured.elapsed() >= patience * SIZE_INTERVAL {
            let new = measure()?;
            *measurement =
                Measurement { keeps_pixels: new.keeps_pixels || measurement.keeps_pixels, ..new };
            *measured = Instant::now();
        }
        on_surface.draw(self.objects, measurement.target(), is_drawn);
        Some(())
    }

    /// The app's damage and the overlay's, or `None` if the app's will do.
    pub fn widen(&mut self, damage: &[[i32; 4]]) -> Option<Vec<[i32; 4]>> {
        // No rectangles means the whole surface.
        if damage.is_empty() {
            return None;
        }
        self.overlay.measurement.keeps_pixels = true;
        let Overlay { area, vacated, .. } = &*self.overlay;
        let ours = area.iter().chain(vacated.iter().map(|(rect, _)| rect));
        let ours = ours.map(|&Rect { x, y, width, height, .. }| [x, y, width, height]);
        Some(Vec::from_iter(damage.iter().copied().chain(ours)))
            .filter(|all| all.len() > damage.len())
    }

    /// Whether an app that asks for its buffer's age should be told that nothing in it is of use.
    pub fn needs_full_repaint(&mut self) -> bool {
        self.overlay.measurement.keeps_pixels = true;
        !self.overlay.vacated.is_empty()
    }
}
