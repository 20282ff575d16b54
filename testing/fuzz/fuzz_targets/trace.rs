//! A kernel trace as text, through the job trackers of every driver.

#![no_main]

use tilescope_sampler::model::{Batch, Role};
use tilescope_sampler::sources::{SavedTrace, is_text_trace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    std::hint::black_box(is_text_trace(bytes));
    let mut trace = SavedTrace::new(bytes);
    let batches: Vec<Batch> = trace.by_ref().collect();
    assert_eq!(trace.bytes_read(), bytes.len() as u64);
    let mut catalog = tilescope_sampler::model::Catalog::default();
    for batch in &batches {
        assert!(batch.start_ns <= batch.end_ns, "{batch:?}");
        batch.spans.iter().for_each(|span| assert!(span.start_ns <= span.end_ns, "{span:?}"));
        batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
        for sample in batch.samples.iter().filter(|sample| !sample.mean.is_nan()) {
            if let Role::Load(_) = catalog.counters[&sample.counter].info.role {
                assert!((0.0..=100.0 + 1e-6).contains(&sample.mean), "{sample:?}");
            }
        }
    }
    tilescope_fuzz::analyse(batches);
});
