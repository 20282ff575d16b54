//! The sampler in an app that is idle. It needs a process in which nothing else watches.

use std::time::Duration;

use tilescope_sampler::analysis::Analysis;
use tilescope_sampler::clock::{self, MILLISECOND_NS, SECOND_NS};
use tilescope_sampler::recording::{FrameRecorder, FrameWork};
use tilescope_sampler::session;
use tilescope_sampler::settings::Settings;
use tilescope_testkit::wait_for;

#[test]
fn a_frame_ends_the_doze_whose_long_batch_does_not_pass_for_a_stopped_process() {
    assert!(session::start(Settings::new()));
    let feed = session::current().unwrap().subscribe_to_analysis();
    let mut analysis = Analysis::default();
    wait_for("a doze", || {
        let quiet = std::iter::from_fn(|| feed.recv_timeout(Duration::from_millis(1500)).ok());
        quiet.take(100).for_each(|batch| analysis.push(&batch));
        FrameRecorder::default().present(clock::now_ns(), FrameWork::default());
        let batch = feed.recv().unwrap();
        analysis.push(&batch);
        // On a busy machine, the silence may have been no doze.
        let has_dozed = analysis.catalog.origin.period_ns == 10 * SECOND_NS;
        (has_dozed && batch.frames.len() == 1).then_some(())
    });
    analysis.push(&feed.recv().unwrap());
    assert_eq!(analysis.catalog.origin.period_ns, 100 * MILLISECOND_NS);
}
