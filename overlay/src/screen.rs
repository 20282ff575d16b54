//! The render thread's side of one overlay, whatever paints it. Nothing here waits, except
//! [`Screen::wait_for_picture`].

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crossbeam_channel::TryRecvError;
use tilescope_sampler::display::Display;
use tilescope_sampler::recording::{self, FrameRecorder, FrameWork};
use tilescope_sampler::settings::live;
use tilescope_sampler::{COMPILED_IN, clock, diagnostics, explaining, session};

use crate::gate::{Gate, Shown};
use crate::input::Input;
use crate::layout::{Layout, Placement, Rect};
use crate::ui::{Link, Picture};

/// Runs `work` on an overlay's parts. After a fault they are gone, and the overlay stays off.
pub(crate) fn contained<P, T: Default>(
    parts: &mut Option<Box<P>>,
    work: impl FnOnce(&mut P) -> T,
) -> T {
    let Some(living) = parts.as_mut().filter(|_| COMPILED_IN) else { return T::default() };
    diagnostics::contain("the overlay", || work(living)).unwrap_or_else(|| {
        *parts = None;
        T::default()
    })
}

/// One surface's frames and pictures.
pub(crate) struct Screen {
    recorder: FrameRecorder,
    link: Option<Link>,
    /// The layout that the UI thread knows of.
    sent_layout: Option<Layout>,
    surface_px: Option<[u32; 2]>,
    pub max_texture_px: u32,
    /// Hides it on this surface alone. Its frames still count.
    pub is_barred: bool,
    pub is_injected: bool,
    /// Whether the last frame was one of an explanation's that are covered.
    pub is_covering: bool,
    /// The newest picture, while the overlay is visible.
    picture: Option<Picture>,
    /// Counts the pictures that have come, from 1.
    picture_number: u64,
    previous_rect: Option<Rect>,
    pub gate: Arc<Gate>,
    /// What the gate knows of.
    published: Option<Shown>,
    overlay_ns: u64,
}

/// The pictures that one painter holds, each by its layout and size.
#[derive(Default)]
pub(crate) struct Painted {
    shown: Option<(Layout, [u32; 2])>,
    /// A new picture is shown a frame after it was painted, so that the host's pass never has to
    /// wait for it.
    staged: Option<(Layout, [u32; 2])>,
    /// That of the last one painted.
    picture_number: u64,
    /// The screen's newest picture when this painter last began a frame.
    seen_number: u64,
    /// Whether the newest picture is to be painted in this frame.
    pub is_repaint_due: bool,
}

impl Painted {
    /// Whether the picture to show is the one before the last that was painted.
    pub fn shows_older_picture(&self) -> bool {
        self.staged.is_some()
    }
}

impl Screen {
    /// Starts sampling if nothing has yet.
    pub fn new() -> Self {
        session::start_by_default();
        let recorder = FrameRecorder::default();
        Self {
            link: Link::attach(recorder.surface()),
            recorder,
            sent_layout: None,
            surface_px: None,
            // What every GPU that we know of offers, until the painter knows better.
            max_texture_px: 2048,
            is_barred: false,
            is_injected: false,
            is_covering: false,
            picture: None,
            picture_number: 0,
            previous_rect: None,
            gate: Arc::default(),
            published: None,
            overlay_ns: 0,
        }
    }

    /// [`Self::advance`], [`Self::repaint`] and [`Self::area`] at once.
    pub fn begin_frame(
        &mut self,
        painted: &mut Painted,
        paint: impl FnOnce(&Picture) -> bool,
    ) -> Option<Rect> {
        self.advance(painted);
        self.repaint(painted, paint);
        // A picture that could not be painted waits for the next frame.
        painted.is_repaint_due = false;
        self.area(painted)
    }

    /// Takes in a change of view and a new picture, and decides what this frame shows.
    pub fn advance(&mut self, painted: &mut Painted) {
        /// A painter that has been out of use for more pictures than this has only old figures.
        const MOST_UNSEEN: u64 = 3;
        self.receive();
        if self.picture.is_none() || self.picture_number - painted.seen_number > MOST_UNSEEN {
            *painted = Painted::default();
        }
        painted.seen_number = self.picture_number;
        let is_new = self.picture.is_some() && painted.picture_number != self.picture_number;
        painted.is_repaint_due = is_new && painted.staged.is_none();
        painted.shown = painted.staged.take().or(painted.shown);
    }

    /// `paint` is called if a repaint is due, and returns false if it has to be asked again.
    pub fn repaint(&self, painted: &mut Painted, paint: impl FnOnce(&Picture) -> bool) {
        if let Some(picture) = self.picture.as_ref().filter(|_| painted.is_repaint_due)
            && paint(picture)
        {
            let slot =
                if painted.shown.is_some() { &mut painted.staged } else { &mut painted.shown };
            *slot = Some((picture.layout, picture.size_px));
            (painted.picture_number, painted.is_repaint_due) = (self.picture_number, false);
        }
    }

    /// What this frame's picture covers, once [`Self::area`] has been called.
    pub fn rect(&self) -> Option<Rect> {
        self.previous_rect
    }

    /// What this frame's picture and the last one's cover. Call it once a frame.
    pub fn area(&mut self, painted: &Painted) -> Option<Rect> {
        // With no older picture to show, one that is due is shown at once.
        let due = self.picture.as_ref().filter(|_| painted.is_repaint_due);
        let shown = painted.shown.or(due.map(|picture| (picture.layout, picture.size_px)));
        let rect = shown.and_then(|it| self.place(it)).map(|placement| placement.rect());
        let previous = std::mem::replace(&mut self.previous_rect, rect);
        rect.into_iter().chain(previous).reduce(Rect::union)
    }

    fn receive(&mut self) {
        if recording::is_sampling() && !self.link.as_ref().is_some_and(Link::is_alive) {
            // Sampling was shut down and started again.
            self.link = Link::attach(self.recorder.surface());
            (self.sent_layout, self.published) = (None, None);
        }
        let is_visible = self.is_visible();
        if !is_visible && self.sent_layout.is_some_and(|it| it.display.hidden) {
            // The UI thread has been told. Whatever it still sends is dropped when we come back.
            self.picture = None;
            return;
        }
        self.send_layout();
        let received = self.link.as_ref().map(Link::take_picture);
        // After a fault on the UI thread, its last figures must not pass for live ones.
        let has_ui = !matches!(received, Some(Err(TryRecvError::Disconnected)));
        if let Some(Ok(picture)) = received {
            self.picture = Some(picture);
            self.picture_number += 1;
        }
        if !(has_ui && is_visible) {
            self.picture = None;
        }
    }

    fn send_layout(&mut self) {
        let (Some(layout), Some(link)) = (self.layout(), &self.link) else { return };
        if self.sent_layout == Some(layout) {
            return;
        }
        if self.sent_layout.is_some_and(|it| it.display.hidden) {
            _ = link.take_picture();
        }
        if link.set_layout(layout) {
            let (surface, size_px) = (self.recorder.surface(), layout.surface_px);
            session::send(session::Command::Window { surface, size_px });
            self.sent_layout = Some(layout);
        }
    }

    fn layout(&self) -> Option<Layout> {
        Some(Layout {
            display: self.display(),
            surface_px: self.surface_px?,
            max_texture_px: self.max_texture_px,
        })
    }

    fn display(&self) -> Display {
        let display = Display::current();
        // The picture stands still under a cover, so the reason is shown in any view.
        let shows_progress = self.is_covering && explaining::is_running();
        let (hidden, full) = (display.hidden && !shows_progress, display.full && !shows_progress);
        Display {
            hidden: hidden || self.is_barred || self.gate.is_popup.load(Relaxed),
            full,
            shows_progress,
            taking: self.is_injected.then(live::taking),
            buffer_scale: self.gate.buffer_scale.load(Relaxed),
            ..display
        }
    }

    pub fn is_visible(&self) -> bool {
        recording::is_sampling() && !self.display().hidden
    }

    pub fn resize(&mut self, surface_px: [u32; 2]) {
        self.surface_px = Some(surface_px).filter(|size| size[0] > 0 && size[1] > 0);
        self.send_layout();
    }

    /// Where the painted picture goes. After a resize it follows its corner until the next comes.
    pub fn placement(&self, painted: &Painted) -> Option<Placement> {
        self.place(painted.shown?)
    }

    fn place(&self, (layout, size_px): (Layout, [u32; 2])) -> Option<Placement> {
        Some(Layout { surface_px: self.surface_px?, ..layout }.place(size_px))
    }

    /// Books the time since `start_ns` as the overlay's own cost, and returns the time now.
    pub fn charge(&mut self, start_ns: u64) -> u64 {
        let now_ns = clock::now_ns();
        self.overlay_ns += now_ns.saturating_sub(start_ns);
        now_ns
    }

    /// The surface's id, and the number of its last frame.
    pub fn last_frame(&self) -> (u32, u64) {
        (self.recorder.surface(), self.recorder.number())
    }

    /// `work` may hold some cost of ours already.
    pub fn end_frame(&mut self, now_ns: u64, work: FrameWork) {
        let overlay_ns = std::mem::take(&mut self.overlay_ns) + u64::from(work.overlay_ns);
        let overlay_ns = overlay_ns.try_into().unwrap_or(u32::MAX);
        self.recorder.present(now_ns, FrameWork { overlay_ns, ..work });
    }

    /// Ends a frame that counts toward nothing.
    pub fn skip_frame(&mut self) {
        self.overlay_ns = 0;
        self.recorder.skip();
    }

    /// Call it once a frame, after the picture is drawn.
    pub fn update_gate(&mut self, painted: &Painted, now_ns: u64) {
        self.publish(painted, false);
        self.gate.note_frame(now_ns);
    }

    fn publish(&mut self, painted: &Painted, may_wait: bool) {
        let shown = Shown {
            picture: self.placement(painted).zip(painted.shown.map(|it| it.0)),
            layout: self.sent_layout,
            wants_text: self.picture.as_ref().is_some_and(|picture| picture.wants_text),
        };
        let line = self.link.as_ref().map(|it| &it.line);
        if self.published != Some(shown) && self.gate.publish(shown, line, may_wait) {
            self.published = Some(shown);
        }
    }

    pub fn input(&mut self, painted: &Painted, input: Input) -> bool {
        self.publish(painted, true);
        self.gate.route(input)
    }

    pub fn wait_for_picture(&mut self, painted: &mut Painted, surface_px: [u32; 2]) {
        self.resize(surface_px);
        self.receive();
        if let (Some(link), Some(_)) = (&self.link, session::summary()) {
            link.wait_for_picture();
            // So that the next picture is shown at once.
            *painted = Painted::default();
        }
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.gate.publish(Shown::default(), None, true);
    }
}
