//! The macros evaluate their arguments only while recording.

/// Times the rest of the enclosing scope. Blocks nest, on any thread.
///
/// The name is a format string with its arguments, or any value that can be displayed.
///
/// ```
/// # use tilescope_sampler as tilescope;
/// # let (level, name) = (3, String::from("ui"));
/// tilescope::block!("physics");
/// tilescope::block!("load level {level}");
/// tilescope::block!(name);
/// ```
#[macro_export]
macro_rules! block {
    ($($name:tt)+) => {
        let _tilescope_block = if $crate::recording::is_recording() {
            Some($crate::recording::Block::begin_formatted($crate::text!($($name)+)))
        } else {
            None
        };
    };
}

/// Sets a counter to a number, with an optional unit. It keeps that value until it is set again.
///
/// ```
/// # use tilescope_sampler as tilescope;
/// # let particles = [0; 12];
/// tilescope::counter!("particles", particles.len());
/// tilescope::counter!("streamed", 12.5, "MiB");
/// ```
#[macro_export]
macro_rules! counter {
    ($name:literal, $value:expr $(, $unit:expr)? $(,)?) => {
        $crate::counter!(@set format_args!($name), $value $(, $unit)?)
    };
    (@set $name:expr, $value:expr) => {
        $crate::counter!(@set $name, $value, "")
    };
    (@set $name:expr, $value:expr, $unit:expr) => {
        if $crate::recording::is_recording() {
            #[allow(clippy::unnecessary_cast)]
            let value = $value as f64;
            let unit: &str = &$unit;
            $crate::recording::with_text($name, |name| $crate::recording::counter(name, value, unit));
        }
    };
    ($name:expr, $value:expr $(, $unit:expr)? $(,)?) => {
        $crate::counter!(@set format_args!("{}", $name), $value $(, $unit)?)
    };
}

/// Notes that something happened now. The text is given as for [`block!`].
///
/// ```
/// # use tilescope_sampler as tilescope;
/// tilescope::mark!("level {} loaded", 3);
/// ```
#[macro_export]
macro_rules! mark {
    ($($text:tt)+) => {
        if $crate::recording::is_recording() {
            $crate::recording::with_text($crate::text!($($text)+), $crate::recording::mark);
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! text {
    ($format:literal $(, $($arguments:tt)*)?) => { format_args!($format $(, $($arguments)*)?) };
    ($value:expr $(,)?) => { format_args!("{}", $value) };
}
