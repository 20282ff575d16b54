//! What the soak's rounds really produced. A feature that is on but idle could leak unseen.

use std::ffi::OsString;
use std::path::Path;

use tilescope_sampler::model::{Batch, Definition};

/// How many rounds there were, and how many had each thing.
#[derive(Debug, Default)]
pub struct Coverage {
    rounds: u64,
    passes: u64,
    advice: u64,
    stacks: u64,
    hitch_files: u64,
    newest_hitch_file: Option<OsString>,
}

impl Coverage {
    pub fn count_round(&mut self, batches: &[Batch], start_ns: u64, hitch_dir: &Path) {
        let definitions = batches.iter().flat_map(|batch| &batch.definitions);
        let reviews = Vec::from_iter(definitions.filter_map(|definition| match definition {
            // A capture begins with the review of an earlier round.
            Definition::Review(review) if review.time_ns > start_ns => Some(review),
            _ => None,
        }));
        let mut samples = batches.iter().flat_map(|batch| &batch.thread_samples);
        self.rounds += 1;
        self.passes += u64::from(reviews.iter().any(|review| !review.passes.is_empty()));
        self.advice += u64::from(reviews.iter().any(|review| !review.advice.is_empty()));
        self.stacks += u64::from(samples.any(|sample| !sample.stack.is_empty()));

        let names = hitch_dir.read_dir().unwrap().flatten().map(|file| file.file_name());
        let newest = names.filter(|name| name.as_encoded_bytes().starts_with(b"hitch-")).max();
        self.hitch_files += u64::from(newest > self.newest_hitch_file);
        self.newest_hitch_file = newest;
    }

    pub fn check(&self) {
        assert!(self.passes.min(self.advice) > self.rounds * 3 / 4, "{self:?}");
        assert!(self.hitch_files > self.rounds / 10, "{self:?}");
        // Stacks are sampled in real time, so their share depends on the machine.
        let has_unwinder = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
        assert!(self.stacks > 0 || !has_unwinder, "{self:?}");
    }
}
