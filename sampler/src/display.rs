//! How the overlay is shown. It is one atomic word, so any thread or signal handler may change it
//! and the render thread reads it without a lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What the overlay shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// Nothing. Sampling goes on.
    Off,
    /// A small panel in one corner.
    #[default]
    Hud,
    /// Every panel, over the whole surface.
    Full,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Corner {
    pub right: bool,
    pub bottom: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum HudSize {
    #[default]
    Auto,
    Line,
    Standard,
}

/// A tab of the full view, or a page of its Frame tab.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Panel {
    #[default]
    Timeline,
    Counters,
    Hitches,
    Advice,
    Passes,
    Cost,
    Shaders,
    Memory,
    Processes,
    Blocks,
    Sources,
    Tunables,
}

impl Panel {
    /// In the order above.
    pub(crate) const NAMED: [(&str, Self); 12] = [
        ("timeline", Self::Timeline),
        ("counters", Self::Counters),
        ("hitches", Self::Hitches),
        ("advice", Self::Advice),
        ("passes", Self::Passes),
        ("cost", Self::Cost),
        ("shaders", Self::Shaders),
        ("memory", Self::Memory),
        ("processes", Self::Processes),
        ("blocks", Self::Blocks),
        ("sources", Self::Sources),
        ("tunables", Self::Tunables),
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Display {
    pub hidden: bool,
    /// Kept while hidden, so that a toggle brings the same view back.
    pub full: bool,
    /// Whether the full view leaves half of the surface to the app.
    pub is_half: bool,
    pub hud: HudSize,
    /// The last that was asked for by name, and a count of such requests that wraps.
    pub panel: (Panel, u8),
    pub corner: Corner,
    /// Clockwise, 0 to 3.
    pub quarter_turns: u8,
    /// Pixels per point; `None` follows the surface's size.
    pub scale: Option<f32>,
    /// Set by one overlay for itself, while it covers an explanation's trials.
    pub shows_progress: bool,
    /// Set by an injected overlay for itself: the clicks that it takes.
    pub taking: Option<Taking>,
    /// Set by one overlay for itself, where a compositor shrinks its surface by this factor.
    pub buffer_scale: u8,
}

/// What an injected overlay takes from the app.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Taking {
    Off,
    #[default]
    Full,
    Hud,
}

static CURRENT: AtomicU64 = AtomicU64::new(0);

impl Display {
    #[inline]
    pub fn current() -> Self {
        Self::unpack(CURRENT.load(Relaxed))
    }

    pub fn update(change: impl Fn(&mut Self)) {
        let _ = CURRENT.fetch_update(Relaxed, Relaxed, |bits| {
            let mut display = Self::unpack(bits);
            change(&mut display);
            Some(display.pack())
        });
    }

    pub fn view(self) -> View {
        match (self.hidden, self.full) {
            (true, _) => View::Off,
            (false, false) => View::Hud,
            (false, true) => View::Full,
        }
    }

    pub fn set_view(&mut self, view: View) {
        self.hidden = view == View::Off;
        if !self.hidden {
            self.full = view == View::Full;
        }
    }

    fn pack(self) -> u64 {
        u64::from(self.hidden)
            | u64::from(self.full) << 1
            | u64::from(self.corner.right) << 2
            | u64::from(self.corner.bottom) << 3
            | u64::from(self.quarter_turns & 3) << 4
            | u64::from(self.is_half) << 6
            | (self.hud as u64) << 8
            | (self.panel.0 as u64) << 16
            | u64::from(self.panel.1) << 24
            | u64::from(self.scale.map_or(0, f32::to_bits)) << 32
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        let flag = |bit: u32| bits >> bit & 1 == 1;
        Self {
            hidden: flag(0),
            full: flag(1),
            is_half: flag(6),
            hud: [HudSize::Auto, HudSize::Line, HudSize::Standard][usize::from((bits >> 8) as u8)],
            panel: (Panel::NAMED[usize::from((bits >> 16) as u8)].1, (bits >> 24) as u8),
            corner: Corner { right: flag(2), bottom: flag(3) },
            quarter_turns: (bits >> 4 & 3) as u8,
            scale: Some(f32::from_bits((bits >> 32) as u32)).filter(|scale| *scale > 0.0),
            shows_progress: false,
            taking: None,
            buffer_scale: 0,
        }
    }
}

/// The view that is shown now.
pub fn view() -> View {
    Display::current().view()
}

/// Shows `view` from the next frame on. Any thread may call this.
pub fn set_view(view: View) {
    Display::update(|display| display.set_view(view));
}

/// Hides the overlay, or brings back the view that it last showed. Any thread may call this.
pub fn toggle() {
    Display::update(|display| display.hidden = !display.hidden);
}
