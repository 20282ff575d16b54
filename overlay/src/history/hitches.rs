//! The worst hitches, each with a copy of the time around it, which outlives the history.

use std::sync::Arc;

use tilescope_sampler::analysis::{Hitch, MAX_WORST_HITCHES};

use super::History;

pub(crate) struct KeptHitch {
    pub hitch: Hitch,
    pub records: Arc<super::Records>,
}

impl History {
    pub(super) fn keep_new_hitches(&mut self) {
        let analysis = &self.analysis;
        let is_among_worst = |hitch: &Hitch| {
            let worst = analysis.worst_hitches(Some(hitch.surface));
            worst.iter().any(|it| it.frame_number == hitch.frame_number)
        };
        self.hitches.retain(|kept| is_among_worst(&kept.hitch));
        let new: Vec<_> =
            analysis.new_hitches().iter().filter(|it| is_among_worst(it)).cloned().collect();
        new.into_iter().for_each(|hitch| self.keep(hitch));
    }

    /// For a run that is over: its last hitches would wait for their verdict for ever.
    pub fn finish(&mut self) {
        self.analysis.pending_hitches().into_iter().for_each(|hitch| self.keep(hitch));
    }

    fn keep(&mut self, hitch: Hitch) {
        let rank = self.hitches.partition_point(|it| it.hitch.duration_ms() >= hitch.duration_ms());
        if rank < MAX_WORST_HITCHES {
            let (max_bytes, catalog) =
                (self.max_bytes / 4 / MAX_WORST_HITCHES, &self.analysis.catalog);
            let records = Arc::new(self.around(hitch.start_ns, hitch.end_ns, max_bytes, catalog));
            self.hitches.truncate(MAX_WORST_HITCHES - 1);
            self.hitches.insert(rank, KeptHitch { hitch, records });
        }
    }
}
