//! What this process's sampler has published.

use tilescope_sampler::model::{
    Catalog, Event, EventKind, Frame, Mark, SourceState, Span, SpanKind,
};
use tilescope_sampler::session::{self, Feed};
use tilescope_sampler::settings;

pub struct Recorded {
    feed: Feed,
    pub catalog: Catalog,
    spans: Vec<Span>,
    pub frames: Vec<Frame>,
    pub marks: Vec<Mark>,
    events: Vec<Event>,
}

impl Recorded {
    /// Starts sampling with settings written as in the `TILESCOPE` variable.
    pub fn start(list: &str) -> Self {
        let settings: Result<Vec<_>, _> = settings::parse_list(list).collect();
        assert!(session::start(settings::from_parsed(settings.unwrap()).ignore_environment()));
        let (catalog, spans, frames, marks, events) = Default::default();
        Self {
            feed: session::current().unwrap().subscribe(),
            catalog,
            spans,
            frames,
            marks,
            events,
        }
    }

    /// Takes in everything up to now.
    pub fn update(&mut self) -> &mut Self {
        crate::wait_for("the sampler", session::summary);
        for batch in self.feed.try_iter() {
            for definition in &batch.definitions {
                self.catalog.apply(definition);
            }
            self.spans.extend(&batch.spans);
            self.frames.extend(&batch.frames);
            self.marks.extend(batch.marks.iter().cloned());
            self.events.extend(batch.events.iter().cloned());
        }
        self
    }

    /// The spans of one kind with their names, in the order in which they were recorded.
    pub fn spans(&self, kind: SpanKind) -> Vec<(&str, Span)> {
        self.spans_of(kind).map(|span| (&*self.catalog.names[&span.name], span)).collect()
    }

    pub fn spans_of(&self, kind: SpanKind) -> impl Iterator<Item = Span> {
        self.spans.iter().copied().filter(move |span| span.kind == kind)
    }

    /// How many things were lost with `cause` in the reason.
    pub fn lost(&self, cause: &str) -> u64 {
        let losses = self.events.iter().filter(|event| event.kind == EventKind::DataLoss);
        losses.filter(|loss| loss.text.contains(cause)).map(|loss| loss.count).sum()
    }

    #[track_caller]
    pub fn source(&self, name: &str) -> &SourceState {
        self.catalog.sources.get(name).expect("the source has reported")
    }
}
