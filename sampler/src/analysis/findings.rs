//! What the analysis adds to a batch, for those who keep a history.

use std::sync::Arc;

use super::{Analysis, Hitch};
use crate::model::{Counter, Sample};

#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// The surface with the most frames lately.
    pub liveliest_surface: Option<u32>,
    /// That surface's frames in the batch, as counters.
    pub frame_counters: Vec<(Counter, Sample)>,
    /// The surface and the end of each of the batch's frames that followed a rest.
    pub rested_frames: Vec<(u32, u64)>,
    /// Set while the app's GL objects take more and more memory.
    pub growth_bytes_per_s: Option<f64>,
    by_surface: Vec<Arc<Vec<Hitch>>>,
}

impl Findings {
    /// Each surface's longest hitches since the last reset.
    pub fn worst_hitches(&self) -> impl Iterator<Item = &Hitch> {
        self.by_surface.iter().flat_map(|hitches| hitches.iter())
    }
}

impl Analysis {
    /// As of the latest batch.
    pub fn findings(&self) -> Findings {
        let defined = |it: &Sample| Some((self.catalog.counters.get(&it.counter)?.clone(), *it));
        Findings {
            liveliest_surface: self.liveliest_surface(),
            frame_counters: self.frame_samples.iter().filter_map(defined).collect(),
            rested_frames: self.new_rests.clone(),
            growth_bytes_per_s: self.reviews.growth_bytes_per_s(),
            by_surface: self.surfaces.values().map(|it| Arc::clone(it.hitches.worst())).collect(),
        }
    }
}
