//! Tells of a frame that does not end, while it lasts. The app may be killed before it swaps again.

use crate::analysis::{Analysis, Hitch};
use crate::diagnostics;
use crate::model::{Event, EventKind};

#[derive(Default)]
pub(super) struct Freezes {
    /// The start of the one that was told of last, and its length then.
    told: (u64, f64),
}

impl Freezes {
    /// A freeze that is new, or has doubled in length.
    pub fn news<'a>(&mut self, analysis: &'a Analysis) -> Option<&'a Hitch> {
        let is_news =
            |it: &&Hitch| it.start_ns != self.told.0 || it.duration_ms() >= 2.0 * self.told.1;
        let freeze = analysis.freeze().filter(is_news)?;
        self.told = (freeze.start_ns, freeze.duration_ms());
        Some(freeze)
    }

    pub fn announce(freeze: &Hitch) -> Event {
        let seconds = freeze.duration_ms() / 1e3;
        let text =
            format!("the app is frozen, with no frame for {seconds:.1} s: {}", freeze.verdict());
        diagnostics::warn(format_args!("{text}"));
        Event { end_ns: freeze.end_ns, ..Event::instant(EventKind::Freeze, freeze.start_ns, text) }
    }
}
