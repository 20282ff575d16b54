//! What the fuzz targets share.

use std::hint::black_box;

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::model::Batch;

/// Does with batches what the overlay's sampler and `tilescope report` do.
pub fn analyse(batches: impl IntoIterator<Item = Batch>) {
    let mut analysis = Analysis::default();
    for batch in batches {
        analysis.push(&batch);
        black_box(Vec::from_iter(analysis.new_hitches().iter().map(ToString::to_string)));
    }
    black_box(analysis.all_figures());
    let summary = analysis.summary();
    black_box((summary.to_json(), summary.to_string(), analysis.pending_hitches()));
}
