//! What only ever grows, for one app.

use crate::analysis::{Analysis, CAUSES, Cause, Hitch};
use crate::clock::{self, to_seconds};
use crate::model::{Batch, Frame, Role};

/// Each is a little above a display's usual frame time, so that a frame on time falls below it.
pub(super) const BOUNDS_S: [f64; 14] =
    [0.002, 0.005, 0.009, 0.012, 0.018, 0.022, 0.027, 0.036, 0.053, 0.07, 0.11, 0.25, 1.0, 5.0];
pub(super) const MAX_APP_VALUES: usize = 64;

#[derive(Default)]
pub struct Totals {
    pub(super) frames: u64,
    pub(super) frames_by_bound: [u64; BOUNDS_S.len() + 1],
    pub(super) timed_ns: u64,
    /// In the order of [`CAUSES`].
    pub(super) hitches: [u64; CAUSES.len()],
    last_hitch: Option<(Cause, u64)>,
    /// The app's first counters keep their places, or changing names would make ever new series.
    pub(super) value_names: Vec<String>,
    pub(super) updated_unix_ns: u64,
    pub(super) has_ended: bool,
}

impl Totals {
    /// `analysis` has just had the batch.
    pub fn push(&mut self, batch: &Batch, analysis: &Analysis) {
        // The rates of two surfaces are never added. One may take over from another at any time.
        let presents = |id: &u32| batch.frames.iter().any(|frame| frame.surface == *id);
        let last = batch.frames.last().map(|frame| frame.surface);
        let surface = analysis.liveliest_surface().filter(presents).or(last);
        for frame in batch.frames.iter().filter(|frame| Some(frame.surface) == surface) {
            self.push_frame(frame, analysis.follows_rest(frame));
        }
        analysis.new_hitches().iter().for_each(|hitch| self.push_hitch(hitch));
        for sample in &batch.samples {
            let info = analysis.catalog.counters.get(&sample.counter).map(|it| &it.info);
            if let Some(info) = info.filter(|it| it.role == Role::User)
                && self.value_names.len() < MAX_APP_VALUES
                && !self.value_names.iter().any(|name| *name == info.name)
            {
                self.value_names.push(info.name.to_string());
            }
        }
        self.updated_unix_ns = clock::unix_ns();
    }

    fn push_frame(&mut self, frame: &Frame, follows_rest: bool) {
        self.frames += 1;
        if frame.duration_ns > 0 && !follows_rest {
            let index = BOUNDS_S.partition_point(|bound| *bound < to_seconds(frame.duration_ns));
            self.frames_by_bound[index] += 1;
            self.timed_ns = self.timed_ns.saturating_add(frame.duration_ns);
        }
    }

    /// Slow frames in a row count once, as in the summary.
    fn push_hitch(&mut self, hitch: &Hitch) {
        let last = self.last_hitch.replace((hitch.cause, hitch.end_ns));
        if last != Some((hitch.cause, hitch.start_ns)) {
            let index = CAUSES.iter().position(|cause| *cause == hitch.cause);
            index.into_iter().for_each(|index| self.hitches[index] += 1);
        }
    }

    pub fn end(&mut self, analysis: &Analysis) {
        analysis.pending_hitches().iter().for_each(|hitch| self.push_hitch(hitch));
        self.has_ended = true;
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }
}
