//! Where one overlay's input comes in, from any thread. The render thread says what is on screen,
//! and never waits for the lock to do so.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use tilescope_sampler::clock::{self, SECOND_NS};
use tilescope_sampler::display::{self, View};
use tilescope_sampler::settings::{Taking, live};
use tilescope_sampler::{diagnostics, process, recording};

use crate::input::{Input, Router};
use crate::layout::{Layout, Placement, Rect};
use crate::ui::Line;

const HOLD_NS: u64 = SECOND_NS;
/// A press that moves further is a drag.
const HOLD_SLOP_PT: f32 = 16.0;
/// An injected overlay lets go of everything after three frames' time with no swap, within these bounds.
const STOPPED_NS: [u64; 2] = [SECOND_NS, 4 * SECOND_NS];

/// Offers input to an overlay from any thread, for a toolkit that delivers it on one and draws on
/// another. Once its overlay is gone, it takes nothing.
#[derive(Clone, Default)]
pub struct InputHandle(pub(crate) Option<Arc<Gate>>);

impl InputHandle {
    /// Offers an input event. Returns true if the overlay took it, and the host should ignore it.
    pub fn input(&self, input: Input) -> bool {
        let offer =
            |gate: &Arc<Gate>| diagnostics::contain("the overlay's input", || gate.route(input));
        self.0.as_ref().and_then(offer).unwrap_or(false)
    }
}

impl std::fmt::Debug for InputHandle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_struct("InputHandle").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Shown {
    /// The picture's place, with the layout that it was made for.
    pub picture: Option<(Placement, Layout)>,
    /// That of the next picture. It is known while the overlay is hidden too.
    pub layout: Option<Layout>,
    pub wants_text: bool,
}

/// A press in the HUD's place.
struct Hold {
    /// `None` is the mouse.
    touch: Option<u64>,
    start_px: egui::Pos2,
    slop_px: f32,
    is_on_top_row: bool,
}

#[derive(Default)]
struct State {
    shown: Shown,
    line: Option<Line>,
    router: Router,
    hold: Option<Hold>,
    /// Kept for a line that is not there yet.
    lack: Option<&'static str>,
}

#[derive(Default)]
#[allow(missing_docs)]
pub struct Gate {
    state: Mutex<State>,
    last_frame_ns: AtomicU64,
    live_until_ns: AtomicU64,
    /// When the press that is held will have lasted long enough, or 0.
    hold_due_ns: AtomicU64,
    was_opened_from_hiding: AtomicBool,
    /// The surface is a menu or a tooltip, and gets no overlay.
    pub is_popup: AtomicBool,
    /// Pixels for each of the compositor's units, or 0.
    pub buffer_scale: AtomicU8,
    /// Called on the render thread when what is shown has changed.
    pub on_change: OnceLock<fn()>,
}

impl State {
    fn route(&mut self, input: Input, placement: Option<Placement>, wants_text: bool) -> bool {
        let line = &self.line;
        self.router.route(input, placement.as_ref(), wants_text, |event| {
            line.iter().for_each(|line| line.send_event(event.clone()));
        })
    }

    /// What an injected overlay takes while its app goes on swapping.
    fn wanted(&self) -> Option<Placement> {
        let (placement, Layout { display, .. }) = self.shown.picture?;
        match live::taking() {
            Taking::Off => None,
            _ if display.shows_progress => Some(placement),
            _ if display::view() == View::Off => None,
            _ if display.view() == View::Full => Some(placement),
            Taking::Hud => Some(placement.top_row()),
            Taking::Full => None,
        }
    }
}

impl Gate {
    /// In a forked child, a thread that is not there may hold the lock.
    fn with<T: Default>(&self, work: impl FnOnce(&mut State) -> T) -> T {
        if process::is_forked_child() { T::default() } else { work(&mut self.lock()) }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns false if the lock was busy, and it must be called again.
    pub(crate) fn publish(&self, shown: Shown, line: Option<&Line>, may_wait: bool) -> bool {
        let may_wait = may_wait && !process::is_forked_child();
        let Some(mut state) =
            (if may_wait { Some(self.lock()) } else { self.state.try_lock().ok() })
        else {
            return false;
        };
        (state.shown, state.line) = (shown, line.cloned());
        line.filter(|_| state.lack.is_some()).inspect(|it| it.explain_lack_of_input(state.lack));
        drop(state);
        self.on_change.get().inspect(|wake| wake());
        true
    }

    #[inline]
    pub(crate) fn note_frame(&self, now_ns: u64) {
        let frame_ns = now_ns.saturating_sub(self.last_frame_ns.load(Relaxed));
        self.last_frame_ns.store(now_ns, Relaxed);
        self.live_until_ns
            .store(now_ns + (3 * frame_ns).clamp(STOPPED_NS[0], STOPPED_NS[1]), Relaxed);
        self.end_hold_if_due(now_ns);
    }

    /// For a linked app, which decides for itself what to offer.
    pub(crate) fn route(&self, input: Input) -> bool {
        self.with(|it| it.route(input, it.shown.picture.map(|it| it.0), it.shown.wants_text))
    }

    #[inline]
    fn end_hold_if_due(&self, now_ns: u64) -> bool {
        let is_due = (1..=now_ns).contains(&self.hold_due_ns.load(Relaxed))
            && self.hold_due_ns.swap(0, Relaxed) != 0;
        if is_due {
            self.open_or_close();
        }
        is_due
    }
}

/// For the injected library.
#[allow(missing_docs)]
impl Gate {
    /// Closing leads back to the view that it was opened from.
    pub fn open_or_close(&self) {
        let view = display::view();
        let was_hidden = self.was_opened_from_hiding.swap(view == View::Off, Relaxed);
        display::set_view(if view == View::Full { View::Hud } else { View::Full });
        if view == View::Full && was_hidden {
            display::set_view(View::Off);
        }
    }

    pub fn is_live(&self) -> bool {
        recording::is_sampling() && clock::now_ns() < self.live_until_ns.load(Relaxed)
    }

    pub fn size_px(&self) -> Option<[u32; 2]> {
        self.with(|it| Some(it.shown.layout?.surface_px))
    }

    /// What the overlay takes now. Its `y` counts from the top.
    pub fn area(&self) -> Option<Rect> {
        let rect = self.with(|it| it.wanted()).filter(|_| self.is_live())?.rect();
        Some(Rect { y: self.size_px()?[1] as i32 - rect.y - rect.height, ..rect })
    }

    /// Whether it takes input, and the user has opened the full view.
    pub fn is_open(&self) -> bool {
        display::view() == View::Full && self.area().is_some()
    }

    /// Whether the mere passing of time can change what it takes.
    pub fn needs_watching(&self) -> bool {
        self.with(|it| it.wanted().is_some() || it.hold.is_some() || it.router.is_pressed())
    }

    pub fn wants_text(&self) -> bool {
        self.is_open() && self.with(|it| it.shown.wants_text)
    }

    /// Returns whether the app must not get it.
    pub fn offer(&self, input: Input) -> bool {
        let (is_live, wants_text) = (self.is_live(), self.wants_text());
        self.with(|it| it.route(input, it.wanted().filter(|_| is_live), wants_text))
    }

    /// Follows presses in the HUD's place, whoever gets them.
    pub fn watch(&self, input: Input) {
        let (touch, point) = match input {
            Input::PointerDown { x, y }
            | Input::PointerMoved { x, y }
            | Input::PointerUp { x, y } => (None, [x, y]),
            Input::TouchDown { id, x, y }
            | Input::TouchMoved { id, x, y }
            | Input::TouchUp { id, x, y } => (Some(id), [x, y]),
            Input::TouchCancelled { id } => (Some(id), [f32::INFINITY; 2]),
            Input::PointerLeft => (None, [f32::INFINITY; 2]),
            _ => return,
        };
        let (now_ns, point) = (clock::now_ns(), egui::Pos2::from(point));
        let has_lasted = self.end_hold_if_due(now_ns);
        self.with(|state| {
            let is_held = |it: &&Hold| {
                it.touch == touch && !has_lasted && self.hold_due_ns.load(Relaxed) != 0
            };
            let held = state
                .hold
                .as_ref()
                .filter(is_held)
                .filter(|it| it.start_px.distance(point) <= it.slop_px);
            match input {
                Input::PointerDown { .. } | Input::TouchDown { .. } => {
                    // A second finger makes it a pinch.
                    let is_alone = state.hold.as_ref().is_none_or(|it| it.touch == touch);
                    state.hold = self.begin_hold(&state.shown, touch, point).filter(|_| is_alone);
                    self.hold_due_ns
                        .store(if state.hold.is_some() { now_ns + HOLD_NS } else { 0 }, Relaxed);
                }
                Input::PointerMoved { .. } | Input::TouchMoved { .. } if held.is_some() => {}
                _ if state.hold.as_ref().is_some_and(|it| it.touch == touch) => {
                    if held.is_some_and(|it| it.is_on_top_row) {
                        display::set_view(View::Full);
                    }
                    state.hold = None;
                    self.hold_due_ns.store(0, Relaxed);
                }
                _ => {}
            }
        });
    }

    pub fn is_held(&self) -> bool {
        self.with(|it| it.hold.is_some())
    }

    fn begin_hold(&self, shown: &Shown, touch: Option<u64>, start_px: egui::Pos2) -> Option<Hold> {
        let (layout, view, taking) = (shown.layout?, display::view(), live::taking());
        let hits = |place: Placement| place.locate(start_px.x, start_px.y).1;
        let hud = shown
            .picture
            .filter(|it| view == View::Hud && !it.1.display.shows_progress)
            .map(|it| it.0);
        // A kiosk's customers must not open what is hidden.
        let answers = taking == Taking::Hud || taking == Taking::Full && view != View::Off;
        (answers
            && !self.is_popup.load(Relaxed)
            && (hits(layout.place_of_hud()) || hud.is_some_and(hits)))
        .then(|| Hold {
            touch,
            start_px,
            slop_px: HOLD_SLOP_PT * layout.pixels_per_point(),
            is_on_top_row: taking == Taking::Hud && hud.is_some_and(|it| hits(it.top_row())),
        })
    }

    /// Puts a line over the full view that says why it gets no input, or takes that away.
    pub fn explain_lack(&self, why: Option<&'static str>) {
        self.with(|it| {
            it.lack = why;
            it.line.iter().for_each(|line| line.explain_lack_of_input(why));
        });
    }

    /// For a mouse that no one else draws.
    pub fn show_cursor(&self) {
        self.with(|it| it.line.iter().for_each(Line::show_cursor));
    }
}
