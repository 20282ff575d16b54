//! A history of batches from elsewhere. They go through the same analysis as in the sampler.

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::model::Batch;

use super::History;

#[derive(Default)]
pub(crate) struct Replay {
    analysis: Analysis,
    history: History,
    /// A capture is read far faster than it is shown, so figures wait until they are wanted.
    has_old_figures: bool,
}

impl std::ops::Deref for Replay {
    type Target = History;

    fn deref(&self) -> &History {
        &self.history
    }
}

impl Replay {
    pub fn new(max_bytes: usize) -> Self {
        Self { history: History::new(max_bytes), ..Self::default() }
    }

    pub fn push(&mut self, batch: &Batch) {
        self.analysis.push(batch);
        self.history.push(batch, &self.analysis.findings());
        self.has_old_figures = true;
    }

    /// For a batch before the part that is wanted.
    pub fn skip(&mut self, batch: &Batch) {
        batch.definitions.iter().for_each(|definition| _ = self.analysis.catalog.apply(definition));
        self.history.skip(batch);
    }

    /// For a run that is over: its last hitches would wait for their verdict for ever.
    pub fn finish(&mut self) {
        self.analysis.pending_hitches().iter().for_each(|hitch| self.history.keep(hitch));
        self.history.summary = Some(self.analysis.summary());
    }

    /// The history, with its figures brought up to date.
    pub fn current(&mut self) -> &History {
        if std::mem::take(&mut self.has_old_figures) {
            self.history.figures = self.analysis.all_figures();
        }
        &self.history
    }
}
