//! The one definition of a frame rate.

use crate::clock::{to_ms, to_seconds};
use crate::model::Frame;

/// Frames over time, which is not the mean of their rates. A surface's first has no duration, and
/// is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameRate {
    pub frames: u64,
    pub total_ns: u64,
}

impl FrameRate {
    pub fn of<'a>(frames: impl IntoIterator<Item = &'a Frame>) -> Self {
        let mut rate = Self::default();
        frames.into_iter().for_each(|frame| rate.add(frame.duration_ns));
        rate
    }

    pub fn add(&mut self, duration_ns: u64) {
        self.frames += u64::from(duration_ns > 0);
        self.total_ns = self.total_ns.saturating_add(duration_ns);
    }

    pub fn fps(self) -> Option<f64> {
        (self.frames > 0).then(|| self.frames as f64 / to_seconds(self.total_ns))
    }

    pub(super) fn frame_ms(self) -> Option<f64> {
        (self.frames > 0).then(|| to_ms(self.total_ns) / self.frames as f64)
    }
}

/// A run cut into stretches of equally many frames, which show how steady its rate was.
#[derive(Default)]
pub(super) struct Stretches {
    whole: Vec<FrameRate>,
    open: FrameRate,
}

impl Stretches {
    const MOST: usize = 16;
    const LEAST_FRAMES: u64 = 4;

    pub fn add(&mut self, duration_ns: u64) {
        self.open.add(duration_ns);
        if self.open.frames == self.whole.first().map_or(Self::LEAST_FRAMES, |it| it.frames) {
            self.whole.push(std::mem::take(&mut self.open));
        }
        if self.whole.len() == Self::MOST {
            let joined = self.whole.as_chunks().0.iter().map(|[a, b]| FrameRate {
                frames: a.frames + b.frames,
                total_ns: a.total_ns.saturating_add(b.total_ns),
            });
            self.whole = joined.collect();
        }
    }

    pub fn rates_fps(&self) -> Vec<f64> {
        self.whole.iter().filter_map(|it| it.fps()).collect()
    }
}
