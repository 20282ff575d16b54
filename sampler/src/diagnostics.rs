//! How the library speaks to the host, and how it keeps its faults to itself.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, PanicHookInfo, catch_unwind};
use std::sync::Once;

/// Tells the user something: through the host's `log` logger if it has one, else on stderr or logcat.
pub fn warn(message: std::fmt::Arguments<'_>) {
    let message = printable(&message.to_string());
    if log::max_level() != log::LevelFilter::Off {
        log::warn!(target: "tilescope", "{message}");
    } else if crate::android::is_android() {
        crate::android::log(&message);
    } else {
        crate::signals::write_to_stderr(format!("tilescope: {message}\n").as_bytes());
    }
}

/// [`warn`], the first time that this line is reached.
#[doc(hidden)]
#[macro_export]
macro_rules! warn_once {
    ($($message:tt)+) => {{
        static SAID: ::std::sync::atomic::AtomicBool = ::std::sync::atomic::AtomicBool::new(false);
        if !SAID.swap(true, ::std::sync::atomic::Ordering::Relaxed) {
            $crate::diagnostics::warn(format_args!($($message)+));
        }
    }};
}

/// Runs `work`, and turns a panic into a warning that `part` has stopped.
pub fn contain<T>(part: &str, work: impl FnOnce() -> T) -> Option<T> {
    crate::unnoticed::unnoticed(|| {
        catch_unwind(AssertUnwindSafe(work)).map_err(|panic| report_fault(part, &*panic)).ok()
    })
}

#[cold]
pub fn report_fault(part: &str, panic: &(dyn Any + Send)) {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown");
    let place = PANIC_PLACE.try_with(Cell::take).unwrap_or_default();
    warn(format_args!("{part} stopped after an internal fault{place}: {text}"));
}

thread_local! {
    static PANIC_PLACE: Cell<String> = const { Cell::new(String::new()) };
}

/// Makes [`report_fault`] the only message about a panic. It is for the injected library, whose
/// copy of the standard library is its own.
pub fn own_the_panic_hook() {
    static ONCE: Once = Once::new();
    let note_the_place = |panic: &PanicHookInfo<'_>| {
        let place = panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
        let _ = PANIC_PLACE.try_with(|kept| kept.set(place));
    };
    ONCE.call_once(|| std::panic::set_hook(Box::new(note_the_place)));
}

/// `text` with control characters spelled out, so that it cannot steer a terminal, or turn the
/// text around it.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let sets_direction = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || sets_direction {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
        assert_eq!(printable("a\u{202e}b\u{2067}物"), "a\\u{202e}b\\u{2067}物");
    }

    #[test]
    fn a_panic_is_contained() {
        assert_eq!(contain("a test", || 1), Some(1));
        assert_eq!(contain("a test", || -> u8 { panic!("on purpose") }), None);
    }
}
