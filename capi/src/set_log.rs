use std::cell::Cell;
use std::ffi::{CString, c_char, c_void};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tilescope_sampler::process;

/// Takes one line of text, with no newline. Any thread may call it, one at a time.
pub type tilescope_log_function =
    Option<unsafe extern "C" fn(message: *const c_char, user: *mut c_void)>;

static CALLBACK: Mutex<(tilescope_log_function, usize)> = Mutex::new((None, 0));

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` while no other thread is in the callback. The callback itself may call us again.
fn with_the_turn(work: impl FnOnce()) {
    static TURN: Mutex<()> = Mutex::new(());
    thread_local!(static HAS_THE_TURN: Cell<bool> = const { Cell::new(false) });
    let had_the_turn = HAS_THE_TURN.replace(true);
    // In a forked child, the thread that had the turn is gone.
    let _turn = (!had_the_turn && !process::is_forked_child()).then(|| lock(&TURN));
    work();
    HAS_THE_TURN.set(had_the_turn);
}

struct Logger;

impl log::Log for Logger {
    fn enabled(&self, metadata: &log::Metadata<'_>) -> bool {
        metadata.target() == "tilescope"
    }

    fn log(&self, record: &log::Record<'_>) {
        if self.enabled(record.metadata())
            && let Ok(message) = CString::new(record.args().to_string())
        {
            with_the_turn(|| {
                let (function, user) = *lock(&CALLBACK);
                let user = std::ptr::with_exposed_provenance_mut(user);
                // SAFETY: the app gave this function and this pointer together.
                function.inspect(|function| unsafe { function(message.as_ptr(), user) });
            });
        }
    }

    fn flush(&self) {}
}

/// Sends Tilescope's messages to `function` in place of stderr. NULL goes back to stderr. Once it
/// returns, the old function is not running on another thread, and is never called again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_set_log(function: tilescope_log_function, user: *mut c_void) {
    with_the_turn(|| {
        *lock(&CALLBACK) = (function, user.expose_provenance());
        // It fails only when it is already set.
        let _ = log::set_logger(&Logger);
        log::set_max_level(if function.is_some() {
            log::LevelFilter::Warn
        } else {
            log::LevelFilter::Off
        });
    });
}
