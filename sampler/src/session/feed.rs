//! The bounded channel from the sampler to one consumer.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use crossbeam_channel::{Receiver, Sender};

use crate::analysis::{AllFigures, Findings};
use crate::model::{Batch, Catalog, Event};
use crate::settings::Config;

const MAX_QUEUED_BATCHES: usize = 256;
pub(super) const MAX_QUEUED_BYTES: usize = 8 << 20;

/// What the sampler made of a batch, and with which settings.
#[derive(Debug)]
pub struct Analysed {
    pub findings: Findings,
    pub figures: AllFigures,
    pub config: Arc<Config>,
}

/// A batch on its way. It counts against its channel's limit until it is dropped.
#[derive(Debug)]
pub struct Delivery {
    batch: Arc<Batch>,
    /// For a consumer that asked. The news of a loss at the very end has none.
    pub analysed: Option<Arc<Analysed>>,
    size_bytes: usize,
    queued_bytes: Arc<AtomicUsize>,
}

impl std::ops::Deref for Delivery {
    type Target = Arc<Batch>;

    fn deref(&self) -> &Arc<Batch> {
        &self.batch
    }
}

impl Drop for Delivery {
    fn drop(&mut self) {
        self.queued_bytes.fetch_sub(self.size_bytes, Relaxed);
    }
}

/// Every batch from now on. The first, and the first after a loss, carry all definitions. It
/// disconnects when the sampler stops, and dropping it unsubscribes.
#[derive(Debug)]
pub struct Feed {
    receiver: Receiver<Delivery>,
    _alive: Arc<()>,
}

impl std::ops::Deref for Feed {
    type Target = Receiver<Delivery>;

    fn deref(&self) -> &Self::Target {
        &self.receiver
    }
}

#[derive(Debug)]
pub struct Subscriber {
    sender: Sender<Delivery>,
    consumer: Weak<()>,
    queued_bytes: Arc<AtomicUsize>,
    max_queued_bytes: usize,
    pub(super) wants_analysis: bool,
    has_definitions: bool,
    missed: Option<Event>,
}

pub(super) fn channel(max_queued_bytes: usize) -> (Subscriber, Feed) {
    // The last place is kept for news of a loss at the very end.
    let (sender, receiver) = crossbeam_channel::bounded(MAX_QUEUED_BATCHES + 1);
    let alive = Arc::new(());
    let subscriber = Subscriber {
        sender,
        consumer: Arc::downgrade(&alive),
        queued_bytes: Arc::default(),
        max_queued_bytes,
        wants_analysis: false,
        has_definitions: false,
        missed: None,
    };
    (subscriber, Feed { receiver, _alive: alive })
}

impl Subscriber {
    pub(super) fn has_consumer(&self) -> bool {
        self.consumer.strong_count() > 0
    }

    /// Never waits. Returns false once the consumer has gone.
    pub(super) fn offer(
        &mut self,
        batch: &Arc<Batch>,
        catalog: &Catalog,
        analysed: Option<&Arc<Analysed>>,
    ) -> bool {
        if self.queued_bytes.load(Relaxed) >= self.max_queued_bytes
            || self.sender.len() >= MAX_QUEUED_BATCHES
        {
            self.miss(batch);
            return self.has_consumer();
        }
        let mut batch = Arc::clone(batch);
        if !self.has_definitions {
            let own = Arc::make_mut(&mut batch);
            own.definitions = catalog.definitions();
            own.events.extend(self.missed.take());
            self.has_definitions = true;
        }
        self.deliver(batch, analysed.filter(|_| self.wants_analysis).cloned())
    }

    fn deliver(&self, batch: Arc<Batch>, analysed: Option<Arc<Analysed>>) -> bool {
        let size_bytes =
            batch.size_bytes() + analysed.as_ref().map_or(0, |it| it.figures.size_bytes());
        self.queued_bytes.fetch_add(size_bytes, Relaxed);
        let delivery =
            Delivery { batch, analysed, size_bytes, queued_bytes: Arc::clone(&self.queued_bytes) };
        self.sender.try_send(delivery).is_ok()
    }

    fn miss(&mut self, batch: &Batch) {
        const CAUSE: &str = "the reader fell behind: use a faster link or disk, or record less";
        let missed =
            self.missed.get_or_insert_with(|| Event::data_loss(batch.start_ns, 0, 0, CAUSE));
        let items =
            batch.samples.len() + batch.frames.len() + batch.spans.len() + batch.marks.len();
        missed.count += items as u64;
        missed.end_ns = batch.end_ns;
        self.has_definitions = false;
    }
}

impl Drop for Subscriber {
    fn drop(&mut self) {
        if let Some(loss) = self.missed.take() {
            let (start_ns, end_ns) = (loss.start_ns, loss.end_ns);
            let batch = Batch { start_ns, end_ns, events: vec![loss], ..Batch::default() };
            self.deliver(Arc::new(batch), None);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Definition, EventKind, Span};

    fn megabyte_batch(index: u64) -> Arc<Batch> {
        let spans = vec![Span::default(); (1 << 20) / size_of::<Span>() + 1];
        Arc::new(Batch { start_ns: index, end_ns: index + 1, spans, ..Batch::default() })
    }

    #[test]
    fn a_slow_consumer_is_told_what_it_missed_and_sent_the_definitions() {
        let (mut subscriber, feed) = channel(MAX_QUEUED_BYTES);
        let mut catalog = Catalog::default();
        assert!((0..20).all(|index| subscriber.offer(&megabyte_batch(index), &catalog, None)));
        assert_eq!(feed.try_iter().count(), 8);

        let name = Definition::Name(7, "defined meanwhile".into());
        catalog.apply(&name);
        subscriber.offer(&megabyte_batch(20), &catalog, None);
        let batch = feed.try_recv().unwrap();
        assert!(batch.definitions.contains(&name));
        let loss = &batch.events[0];
        assert_eq!((loss.kind, loss.start_ns, loss.end_ns), (EventKind::DataLoss, 8, 20));
    }

    #[test]
    fn a_consumer_that_is_behind_at_the_end_is_told_too() {
        let (mut subscriber, feed) = channel(MAX_QUEUED_BYTES);
        let batch = Arc::new(Batch { spans: vec![Span::default()], ..Batch::default() });
        assert!((0..300).all(|_| subscriber.offer(&batch, &Catalog::default(), None)));
        drop(subscriber);
        assert_eq!(feed.iter().last().unwrap().events[0].count, 300 - 256);
    }

    #[test]
    fn a_consumer_that_leaves_a_full_channel_is_noticed() {
        let (mut subscriber, feed) = channel(MAX_QUEUED_BYTES);
        let catalog = Catalog::default();
        assert!((0..20).all(|index| subscriber.offer(&megabyte_batch(index), &catalog, None)));
        drop(feed);
        assert!(!subscriber.offer(&megabyte_batch(20), &catalog, None));
    }
}
