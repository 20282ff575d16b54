//! The one list of settings, as set from Rust, from C and from the `TILESCOPE` variable.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use crate::display::{Corner, Display, View};
use crate::groups::MAX_HARDWARE_GROUP;
use crate::remote::Address;

pub const VARIABLE: &str = "TILESCOPE";
/// Set by `tilescope run`, to a file that the injected library makes at the first swap.
pub const RUN_VARIABLE: &str = "TILESCOPE_SWAP_FLAG";

/// Settings for [`start`](crate::session::start). The manual lists the keys.
///
/// ```
/// # mod tilescope { pub use tilescope_sampler::settings::*; }
/// let settings = tilescope::Settings::new().with("position", "top-right")?.with("scale", 1.5)?;
/// # Ok::<(), tilescope::SettingError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Settings {
    changes: Vec<Setting>,
    ignore_environment: bool,
}

/// A key or value that was refused. Its text names it and says what would be valid.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SettingError(pub(crate) String);

impl Settings {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets one key. Keys and choices ignore letter case.
    pub fn with(mut self, key: &str, value: impl ToString) -> Result<Self, SettingError> {
        self.changes.push(Setting::parse(key, &value.to_string())?);
        Ok(self)
    }

    /// Keeps the `TILESCOPE` variable from overriding these settings.
    #[must_use]
    pub fn ignore_environment(mut self) -> Self {
        self.ignore_environment = true;
        self
    }
}

/// Not a method, as the methods of [`Settings`] are a stable interface and [`Setting`] is not.
pub fn from_parsed(changes: Vec<Setting>) -> Settings {
    Settings { changes, ignore_environment: false }
}

/// The app's settings followed by the variable's, so that the variable wins.
pub(crate) fn resolve(settings: Settings) -> Vec<Setting> {
    let mut changes = settings.changes;
    // A default, so that an app's own `listen` still counts.
    if !settings.ignore_environment && std::env::var_os(RUN_VARIABLE).is_some() {
        changes.insert(0, Setting::Listen(Some(Address::Process(std::process::id()))));
    }
    if !settings.ignore_environment
        && let Some(list) = std::env::var_os(VARIABLE)
    {
        for entry in parse_list(&list.to_string_lossy()) {
            match entry {
                Ok(setting) => changes.push(setting),
                Err(error) => crate::diagnostics::warn(format_args!("in {VARIABLE}: {error}")),
            }
        }
    }
    changes
}

/// Reads `key=value,key=value`.
pub fn parse_list(list: &str) -> impl Iterator<Item = Result<Setting, SettingError>> {
    list.split(',').filter(|entry| !entry.trim().is_empty()).map(|entry| {
        let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
        Setting::parse(key, value)
    })
}

/// Which hooked GL calls become spans.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DriverCalls {
    Off,
    #[default]
    Expensive,
    All,
}

/// One key with a valid value.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    View(View),
    Position(Corner),
    Scale(Option<f32>),
    QuarterTurns(u8),
    Period(Duration),
    Budget(Option<Duration>),
    Blocks(bool),
    DriverCalls(DriverCalls),
    GpuBlocks(bool),
    Shaders(bool),
    Hotkey(bool),
    ToggleSignal(i32),
    CounterGroup(u32),
    Groups(PathBuf),
    Summary(PathBuf),
    Root(PathBuf),
    Ftrace(bool),
    Record(Option<PathBuf>),
    RecordLimitBytes(Option<u64>),
    RecordKeep(Option<usize>),
    RecordDir(PathBuf),
    HitchDir(Option<PathBuf>),
    HitchMinMs(f64),
    HitchInterval(Duration),
    HitchLimitBytes(u64),
    Listen(Option<Address>),
    TokenFile(PathBuf),
}

/// Gives a setting, or says what a valid value looks like.
type Parser = fn(&str) -> Result<Setting, String>;

const KEYS: &[(&str, Parser)] = &[
    ("view", |text| {
        choice(text, &[("off", View::Off), ("hud", View::Hud), ("full", View::Full)])
            .map(Setting::View)
    }),
    ("position", |text| {
        let corner = |right, bottom| Corner { right, bottom };
        let corners = [
            ("top-left", corner(false, false)),
            ("top-right", corner(true, false)),
            ("bottom-left", corner(false, true)),
            ("bottom-right", corner(true, true)),
        ];
        choice(text, &corners).map(Setting::Position)
    }),
    ("scale", |text| number_or_auto(text, 0.5..=8.0).map(Setting::Scale)),
    ("rotate", |text| {
        choice(text, &[("0", 0), ("90", 1), ("180", 2), ("270", 3)]).map(Setting::QuarterTurns)
    }),
    ("period_ms", |text| {
        number(text, 10..=10_000).map(|ms| Setting::Period(Duration::from_millis(ms)))
    }),
    ("budget_ms", |text| {
        let ms = number_or_auto(text, 0.1..=10_000.0)?;
        Ok(Setting::Budget(ms.map(|ms: f64| Duration::from_secs_f64(ms / 1e3))))
    }),
    ("blocks", |text| switch(text).map(Setting::Blocks)),
    ("driver_calls", |text| {
        use DriverCalls::{All, Expensive, Off};
        choice(text, &[("off", Off), ("expensive", Expensive), ("all", All)])
            .map(Setting::DriverCalls)
    }),
    ("gpu_blocks", |text| switch(text).map(Setting::GpuBlocks)),
    ("shaders", |text| switch(text).map(Setting::Shaders)),
    ("hotkey", |text| switch(text).map(Setting::Hotkey)),
    ("toggle_signal", |text| {
        choice(text, &[("usr1", libc::SIGUSR1), ("usr2", libc::SIGUSR2)]).map(Setting::ToggleSignal)
    }),
    ("counter_group", |text| number(text, 0..=MAX_HARDWARE_GROUP).map(Setting::CounterGroup)),
    ("groups", |text| path(text).map(Setting::Groups)),
    ("summary", |text| path(text).map(Setting::Summary)),
    ("root", |text| path(text).map(Setting::Root)),
    ("ftrace", |text| switch(text).map(Setting::Ftrace)),
    ("record", |text| off_or(text, path).map(Setting::Record)),
    ("record_limit_mb", |text| {
        let megabytes = off_or(text, |text| number(text, 0.01..=1e6))?;
        Ok(Setting::RecordLimitBytes(megabytes.map(|megabytes: f64| (megabytes * 1e6) as u64)))
    }),
    ("record_keep", |text| off_or(text, |text| number(text, 1..=100_000)).map(Setting::RecordKeep)),
    ("record_dir", |text| path(text).map(Setting::RecordDir)),
    ("hitch_dir", |text| off_or(text, path).map(Setting::HitchDir)),
    ("hitch_min_ms", |text| number(text, 0.0..=60_000.0).map(Setting::HitchMinMs)),
    ("hitch_interval_s", |text| {
        number(text, 1..=86_400).map(|seconds| Setting::HitchInterval(Duration::from_secs(seconds)))
    }),
    ("hitch_limit_mb", |text| {
        number(text, 0.01..=1e6)
            .map(|megabytes: f64| Setting::HitchLimitBytes((megabytes * 1e6) as u64))
    }),
    ("listen", |text| off_or(text, Address::to_listen_at).map(Setting::Listen)),
    ("token_file", |text| path(text).map(Setting::TokenFile)),
];

impl Setting {
    pub fn parse(key: &str, value: &str) -> Result<Self, SettingError> {
        let (key, value) = (key.trim(), value.trim());
        let Some((key, parser)) = KEYS.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))
        else {
            let (key, keys) = (excerpt(key), list(KEYS));
            return Err(SettingError(format!(
                "unknown setting \"{key}\"; the settings are {keys}"
            )));
        };
        parser(value).map_err(|valid| {
            SettingError(format!("bad value \"{}\" for {key}; use {valid}", excerpt(value)))
        })
    }

    /// Applies a setting that is about how the overlay is shown; others are left alone.
    pub(crate) fn apply_to(&self, display: &mut Display) {
        match *self {
            Self::View(view) => display.set_view(view),
            Self::Position(corner) => display.corner = corner,
            Self::Scale(scale) => display.scale = scale,
            Self::QuarterTurns(turns) => display.quarter_turns = turns,
            _ => {}
        }
    }
}

pub(crate) fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(80)]
}

fn list<T>(entries: &[(&str, T)]) -> String {
    entries.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")
}

pub(crate) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, value)| *value).ok_or_else(|| format!("one of {}", list(choices)))
}

fn switch(text: &str) -> Result<bool, String> {
    choice(text, &[("on", true), ("off", false)])
}

pub(crate) fn number<T>(text: &str, range: RangeInclusive<T>) -> Result<T, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    let kind = if "0.5".parse::<T>().is_ok() { "a number" } else { "a whole number" };
    (text.parse().ok().filter(|value| range.contains(value)))
        .ok_or_else(|| format!("{kind} from {} to {}", range.start(), range.end()))
}

fn number_or_auto<T>(text: &str, range: RangeInclusive<T>) -> Result<Option<T>, String>
where
    T: std::str::FromStr + PartialOrd + std::fmt::Display,
{
    if text.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    number(text, range).map(Some).map_err(|valid| format!("auto or {valid}"))
}

fn off_or<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    if text.eq_ignore_ascii_case("off") {
        return Ok(None);
    }
    parse(text).map(Some).map_err(|valid| format!("off or {valid}"))
}

/// Made absolute at once, since the host may change its folder later.
pub(crate) fn path(text: &str) -> Result<PathBuf, String> {
    const MAX_PATH_BYTES: usize = 4096;
    let path = text.replace("%p", &std::process::id().to_string());
    (std::path::absolute(path).ok().filter(|_| text.len() < MAX_PATH_BYTES))
        .ok_or_else(|| format!("a path of under {MAX_PATH_BYTES} bytes"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn message(entry: &str) -> String {
        parse_list(entry).next().unwrap().unwrap_err().to_string()
    }

    #[test]
    fn spaces_case_and_a_trailing_comma_do_not_matter() {
        let typed: Vec<_> =
            parse_list(" VIEW = Full ,\tPosition=TOP-right, scale=2 ,\r\n").collect();
        let clean: Vec<_> = parse_list("view=full,position=top-right,scale=2").collect();
        assert_eq!(typed, clean);
        assert_eq!(typed[0], Ok(Setting::View(View::Full)));
    }

    #[test]
    fn paths_keep_their_case_and_gain_the_process_id() {
        let expected = format!("/Tmp/a={}.json", std::process::id());
        let parsed = parse_list("Summary=/Tmp/a=%p.json").next();
        assert_eq!(parsed, Some(Ok(Setting::Summary(expected.into()))));
    }

    #[test]
    fn errors_name_the_cause_and_the_choices() {
        assert_eq!(message("view=big"), "bad value \"big\" for view; use one of off, hud, full");
        assert_eq!(message("view"), "bad value \"\" for view; use one of off, hud, full");
        assert!(
            message("veiw=hud").starts_with("unknown setting \"veiw\"; the settings are view,")
        );
        assert!(message("period_ms=0.5").ends_with("a whole number from 10 to 10000"));
    }

    #[test]
    fn every_key_refuses_empty_and_oversized_values() {
        let huge = "9".repeat(100_000);
        for (key, _) in KEYS {
            assert!(Setting::parse(key, "").is_err(), "{key}");
            assert!(Setting::parse(key, &huge).unwrap_err().0.len() < 300, "{key}");
        }
    }

    #[test]
    fn numbers_must_be_finite() {
        for key in ["scale", "period_ms", "budget_ms"] {
            for value in ["nan", "inf", "-inf", "-1", "1e999"] {
                assert!(Setting::parse(key, value).is_err(), "{key}={value}");
            }
        }
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn a_bad_entry_costs_only_itself(junk in "[^,]*") {
            let last = parse_list(&format!("{junk},view=off")).last();
            prop_assert_eq!(last, Some(Ok(Setting::View(View::Off))));
        }
    }
}
