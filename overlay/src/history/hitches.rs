//! The worst hitches, each with a copy of the time around it, which outlives the history.

use std::sync::Arc;

use tilescope_sampler::analysis::{Findings, Hitch, MAX_WORST_HITCHES};

use super::History;

pub(crate) struct KeptHitch {
    pub hitch: Hitch,
    pub records: Arc<super::Records>,
}

impl History {
    pub(super) fn keep_hitches(&mut self, findings: &Findings) {
        let is_same =
            |a: &Hitch, b: &Hitch| (a.surface, a.frame_number) == (b.surface, b.frame_number);
        self.hitches.retain(|kept| findings.worst_hitches().any(|it| is_same(it, &kept.hitch)));
        for hitch in findings.worst_hitches() {
            if !self.hitches.iter().any(|kept| is_same(&kept.hitch, hitch)) {
                self.keep(hitch);
            }
        }
    }

    pub(super) fn keep(&mut self, hitch: &Hitch) {
        let rank = self.hitches.partition_point(|it| it.hitch.duration_ms() >= hitch.duration_ms());
        if rank < MAX_WORST_HITCHES {
            let (max_bytes, catalog) = (self.max_bytes / 4 / MAX_WORST_HITCHES, &self.catalog);
            let records = Arc::new(self.around(hitch.start_ns, hitch.end_ns, max_bytes, catalog));
            self.hitches.truncate(MAX_WORST_HITCHES - 1);
            self.hitches.insert(rank, KeptHitch { hitch: hitch.clone(), records });
        }
    }
}
