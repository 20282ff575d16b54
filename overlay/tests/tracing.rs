//! Programs that are instrumented only with `tracing`.

use std::task::{Context, Poll, Waker};

use tilescope::TracingLayer;
use tilescope_sampler::clock;
use tilescope_sampler::model::SpanKind;
use tilescope_testkit::{Recorded, in_own_process};
use tracing::{Instrument as _, debug, debug_span, info, info_span};
use tracing_subscriber::filter::LevelFilter;
use tracing_subscriber::prelude::*;

fn traced(test: impl FnOnce(&mut Recorded)) {
    in_own_process(&[], || {
        clock::script(0);
        let layer = TracingLayer::new().with_filter(LevelFilter::INFO);
        tracing_subscriber::registry().with(layer).init();
        test(&mut Recorded::start(""));
    });
}

fn work() {
    clock::script(clock::now_ns() + clock::MILLISECOND_NS);
}

/// Each block's name, depth, and start and end in milliseconds, in the order of their ends.
fn blocks(recorded: &mut Recorded) -> Vec<(&str, u8, [u64; 2])> {
    let spans = recorded.update().spans(SpanKind::Block).into_iter();
    let ms = |ns| ns / clock::MILLISECOND_NS;
    spans.map(|(name, it)| (name, it.depth, [it.start_ns, it.end_ns].map(ms))).collect()
}

#[test]
fn spans_that_pass_the_filter_nest_with_each_other_and_with_blocks() {
    traced(|recorded| {
        info_span!("frame", number = 7).in_scope(|| {
            work();
            let _filtered = debug_span!("detail").entered();
            tilescope::block!("update");
            info_span!("physics").in_scope(work);
        });
        let expected = [("physics", 2, [1, 2]), ("update", 1, [1, 2]), ("frame", 0, [0, 2])];
        assert_eq!(blocks(recorded), expected);
    });
}

#[test]
fn a_future_that_moves_has_nested_blocks_on_each_thread_and_none_while_it_waits() {
    traced(|recorded| {
        let mut answers = [Poll::Pending, Poll::Ready(())].into_iter();
        let download = std::future::poll_fn(move |_| {
            work();
            answers.next().unwrap()
        });
        let load = async { download.instrument(info_span!("download")).await };
        let mut future = Box::pin(load.instrument(info_span!("load")));
        for name in ["first", "second"] {
            std::thread::scope(|scope| {
                let poll = || future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                std::thread::Builder::new().name(name.into()).spawn_scoped(scope, poll).unwrap();
            });
            recorded.update();
            work();
        }
        // Dropping an instrumented future enters its span once more, for no time here.
        let mut polls = blocks(recorded);
        polls.retain(|(_, _, [start, end])| start < end);
        let poll_at = |ms| [("download", 1, [ms, ms + 1]), ("load", 0, [ms, ms + 1])];
        assert_eq!(polls, [poll_at(0), poll_at(2)].concat());
        let loads = recorded.spans(SpanKind::Block).into_iter().filter(|it| it.0 == "load");
        let threads: Vec<_> = loads.map(|it| &*recorded.catalog.threads[&it.1.owner]).collect();
        assert_eq!(threads, ["first", "second"]);
    });
}

#[test]
fn spans_left_out_of_order_keep_their_own_times() {
    traced(|recorded| {
        let outer = info_span!("outer").entered();
        work();
        let inner = info_span!("inner").entered();
        work();
        drop(outer);
        work();
        drop(inner);
        let expected = [("inner", 1, [1, 2]), ("outer", 0, [0, 2]), ("inner", 0, [2, 3])];
        assert_eq!(blocks(recorded), expected);
    });
}

#[test]
fn a_span_entered_while_recording_was_off_ends_no_other_block() {
    traced(|recorded| {
        info_span!("outer").in_scope(|| {
            tilescope::set_recording(false);
            info_span!("unseen").in_scope(|| tilescope::set_recording(true));
            work();
        });
        assert_eq!(blocks(recorded), [("outer", 0, [0, 1])]);
    });
}

#[test]
fn events_become_marks_with_their_fields() {
    traced(|recorded| {
        info!(level = 3, map = "docks", "loaded in {} ms", 12);
        info!(retries = 2, log.line = 40);
        debug!("filtered");
        info!(more = 1, "{}", "é".repeat(100_000));
        let texts: Vec<_> = recorded.update().marks.iter().map(|mark| &*mark.text).collect();
        assert_eq!(texts[..2], ["loaded in 12 ms level=3 map=\"docks\"", "retries=2"]);
        assert_eq!(texts[2..], ["é".repeat(tilescope_sampler::model::MAX_TEXT_BYTES / 2)]);
    });
}
