//! `tracing` spans as blocks, and events as marks.

use std::cell::RefCell;
use std::fmt::{self, Debug, Display};

use tilescope_sampler::model::MAX_DEPTH;
use tilescope_sampler::{COMPILED_IN, recording};
use tracing::field::Field;
use tracing::span::Id;
use tracing::{Event, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

/// Well past the depth at which blocks are counted as lost. Only leaked guards get here.
const MAX_ENTERED: usize = 4 * MAX_DEPTH as usize;

thread_local! {
    /// The spans that this thread is in, outermost first.
    static ENTERED: RefCell<Vec<Id>> = const { RefCell::new(Vec::new()) };
}

/// A [`tracing_subscriber`] layer that turns spans into blocks and events into marks.
///
/// A block lasts from entering a span to leaving it, so each poll of an instrumented future is a
/// block on the thread that polled it. Nothing is recorded until an overlay or
/// [`start`](crate::start) starts sampling.
///
/// ```
/// use tracing_subscriber::{filter::LevelFilter, prelude::*};
///
/// let layer = tilescope::TracingLayer::new().with_filter(LevelFilter::INFO);
/// tracing_subscriber::registry().with(layer).init();
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TracingLayer;

impl TracingLayer {
    /// A layer that takes every span and event. Give it a filter to take fewer.
    pub fn new() -> Self {
        Self
    }
}

fn with_entered(work: impl FnOnce(&mut Vec<Id>)) {
    if COMPILED_IN {
        // An exiting thread may have lost its list already.
        let _ = ENTERED.try_with(|entered| entered.try_borrow_mut().map(|mut it| work(&mut it)));
    }
}

fn begin<S: Subscriber + for<'a> LookupSpan<'a>>(span: &Id, context: &Context<'_, S>) {
    match recording::is_recording().then(|| context.metadata(span)).flatten() {
        Some(metadata) => recording::begin_block(metadata.name()),
        None => recording::skip_block(),
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for TracingLayer {
    fn on_enter(&self, span: &Id, context: Context<'_, S>) {
        with_entered(|entered| {
            if entered.len() < MAX_ENTERED {
                entered.push(span.clone());
                begin(span, &context);
            }
        });
    }

    fn on_exit(&self, span: &Id, context: Context<'_, S>) {
        with_entered(|entered| {
            let Some(depth) = entered.iter().rposition(|it| it == span) else { return };
            // Spans may be left in any order but blocks nest, so those inside this one are split.
            for _ in depth..entered.len() {
                recording::end_block();
            }
            entered.remove(depth);
            entered[depth..].iter().for_each(|inner| begin(inner, &context));
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        crate::mark!(Fields(event));
    }
}

/// An event's message, then its other fields as `name=value`.
struct Fields<'a>(&'a Event<'a>);

impl Display for Fields<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut result, mut separator) = (Ok(()), "");
        self.0.record(&mut |field: &Field, value: &dyn Debug| {
            result = result.and_then(|()| match field.name() {
                // Where a record of the `log` crate came from.
                name if name.starts_with("log.") => Ok(()),
                "message" => write!(out, "{}{value:?}", std::mem::replace(&mut separator, " ")),
                name => write!(out, "{}{name}={value:?}", std::mem::replace(&mut separator, " ")),
            });
        });
        result
    }
}
