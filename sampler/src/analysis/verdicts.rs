//! Feeds each surface's evidence, and answers what limits it and what its hitches were.

use super::frames::Surface;
use super::hitches::freeze;
use super::limit::Limit;
use super::{Analysis, Hitch, Lookup, Values};
use crate::clock::SECOND_NS;
use crate::model::Batch;

/// How often the limit of the moment is booked towards that of the run.
const BOOKING_INTERVAL_NS: u64 = SECOND_NS / 4;

impl Analysis {
    /// Comes after the batch's frames and samples are in.
    pub(super) fn push_evidence(&mut self, batch: &Batch) {
        self.new_hitches.clear();
        for surface in self.surfaces.values_mut() {
            surface.hitches.trail.push_spans(&batch.spans);
            surface.hitches.judge(&self.surroundings, &self.catalog, &mut self.new_hitches);
        }
        self.keep_freeze_that_ends_in_a_rest(batch);
        let latest = self.surfaces.values().max_by_key(|surface| surface.latest().end_ns);
        let least_ms = latest.map_or(0.0, |it| it.hitches.least_freeze_ms(&self.surroundings));
        self.freeze =
            freeze(latest.map(Surface::latest), least_ms, &self.surroundings, &self.catalog);
        if self.now_ns - self.limits_booked_ns >= BOOKING_INTERVAL_NS {
            let (values, start_ns) = (self.recent_values(), self.recent_start_ns());
            let lookup = Lookup { catalog: &self.catalog, values: &values };
            let booked_ns = std::mem::replace(&mut self.limits_booked_ns, self.now_ns);
            let times_ns = [
                booked_ns.max(start_ns).max(self.first_frame_ns.unwrap_or(0).min(self.now_ns)),
                self.now_ns,
            ];
            for Surface { hitches, limits, .. } in self.surfaces.values_mut() {
                let limit = || {
                    Limit::of(
                        &hitches.trail,
                        &self.surroundings.sightings,
                        [start_ns, self.now_ns],
                        lookup,
                    )
                };
                limits.book(&hitches.trail, times_ns, limit);
            }
        }
    }

    /// No frame will stand for it, as the next one starts after the rest.
    fn keep_freeze_that_ends_in_a_rest(&mut self, batch: &Batch) {
        let Some(freeze) = self.freeze.take() else { return };
        let Some(surface) = self.surfaces.get_mut(&freeze.surface) else { return };
        let times_ns = [freeze.end_ns, batch.frames.first().map_or(u64::MAX, |frame| frame.end_ns)];
        let (sightings, tid) = (&self.surroundings.sightings, surface.latest().tid);
        if let Some(rested_ns) = sightings.rested_until_ns(tid, times_ns) {
            let end_ns =
                freeze.end_ns.saturating_add(sightings.busy_ns(tid, [freeze.end_ns, rested_ns]));
            let ended = Hitch { end_ns, is_ongoing: false, ..freeze };
            surface.frozen_ns =
                surface.frozen_ns.saturating_add(end_ns.saturating_sub(ended.start_ns));
            surface.hitches.add(&ended);
            self.new_hitches.push(ended);
        }
    }

    /// `values` are the recent ones.
    pub(super) fn current_limit(&self, surface: Option<&Surface>, values: &Values) -> Limit {
        let lookup = Lookup { catalog: &self.catalog, values };
        surface.map_or_else(Limit::without_frames, |surface| {
            Limit::of(
                &surface.hitches.trail,
                &self.surroundings.sightings,
                [self.recent_start_ns(), self.now_ns],
                lookup,
            )
        })
    }

    /// The limit that held for longest.
    pub(super) fn run_limit(&self, surface: Option<&Surface>) -> Limit {
        (surface.and_then(|surface| surface.limits.longest()))
            .unwrap_or_else(|| self.current_limit(surface, &self.recent_values()))
    }

    /// The longest hitches since the last reset, longest first; by default, of the surface that
    /// presents most. There are at most [`super::MAX_WORST_HITCHES`].
    pub fn worst_hitches(&self, surface: Option<u32>) -> &[Hitch] {
        let surface = surface.or(self.liveliest_surface()).and_then(|id| self.surfaces.get(&id));
        surface.map_or(&[], |surface| surface.hitches.worst())
    }

    /// The slow frames, of any surface, that the latest batch brought a verdict on. Each ended at
    /// least a second ago, unless the app presents thousands of frames a second.
    pub fn new_hitches(&self) -> &[Hitch] {
        &self.new_hitches
    }

    /// For the end of a run: the slow frames that have no verdict yet, judged on what there is.
    pub fn pending_hitches(&self) -> Vec<Hitch> {
        let surfaces = self.surfaces.values();
        let pending = surfaces.flat_map(|it| it.hitches.pending(&self.surroundings, &self.catalog));
        pending.chain(self.freeze.clone()).collect()
    }

    /// The hitch that is going on, if it has lasted long enough to be sure of.
    pub fn freeze(&self) -> Option<&Hitch> {
        self.freeze.as_ref()
    }

    /// How long a surface has had nothing to draw, if that is so now.
    pub(super) fn open_rest_ns(&self, surface: &Surface) -> Option<u64> {
        self.surroundings.sightings.open_rest_ns(surface.latest(), self.now_ns)
    }
}
