//! Where the process is in its life. Any thread may ask, without a lock.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};

pub(crate) static IS_FORKED_CHILD: AtomicBool = AtomicBool::new(false);
pub(crate) static IS_EXITING: AtomicBool = AtomicBool::new(false);
pub(crate) static STARTS: AtomicU32 = AtomicU32::new(0);

/// A forked child has none of our threads, and our locks may be held for ever in it.
#[inline]
pub fn is_forked_child() -> bool {
    IS_FORKED_CHILD.load(Relaxed)
}

/// Whether the process has called `exit`. Its other threads may still be recording.
pub fn is_exiting() -> bool {
    IS_EXITING.load(SeqCst)
}

/// Differs for each session of the process. A new one knows nothing that the last was told.
pub fn run_number() -> u32 {
    STARTS.load(SeqCst)
}

/// For a call that would have been measured in any other process.
#[inline]
pub fn explain_if_forked() {
    if is_forked_child() {
        crate::warn_once!(
            "this process was forked after Tilescope had started, so it is not measured; \
             run the app in the foreground, or have it fork before it draws or starts Tilescope"
        );
    }
}
