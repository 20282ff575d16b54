//! Settings, as set from Rust, from C and from the `TILESCOPE` variable.

mod list;
pub mod live;
mod table;

use table::ROWS;
pub(crate) use table::Reach;
pub use table::{Config, DriverCalls, Passes, PvrTune, Setting, Stacks};

use crate::address::Address;
use crate::android;
pub use crate::display::Taking;
use crate::parse::{bare, excerpt};

pub const VARIABLE: &str = "TILESCOPE";

/// Settings for `start`. The manual lists the keys.
///
/// ```
/// # mod tilescope { pub use tilescope_sampler::settings::*; }
/// let settings = tilescope::Settings::new().with("position", "top-right")?.with("scale", 1.5)?;
/// # Ok::<(), tilescope::SettingError>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Settings {
    changes: Vec<Setting>,
    pub(crate) ignores_environment: bool,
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

    /// Keeps the `TILESCOPE` variable, and Android's properties, from overriding these settings.
    #[must_use]
    pub fn ignore_environment(mut self) -> Self {
        self.ignores_environment = true;
        self
    }
}

/// Not a method, as the methods of [`Settings`] are a stable interface and [`Setting`] is not.
pub fn from_parsed(changes: Vec<Setting>) -> Settings {
    Settings { changes, ignores_environment: false }
}

/// The app's settings followed by the variable's, so that the variable wins.
pub(crate) fn resolve(Settings { changes, ignores_environment }: Settings) -> Vec<Setting> {
    if ignores_environment {
        return changes;
    }
    // Defaults, so that an app's own choices still count.
    let under_run = std::env::var_os(crate::run_watcher::VARIABLE).map(|_| {
        [
            Setting::Listen(Some(Address::Process(std::process::id()))),
            Setting::Stacks(Stacks::Signal),
        ]
    });
    let warn = |error| crate::diagnostics::warn(format_args!("{error}"));
    let from_outside = environment().into_iter().filter_map(|entry| entry.map_err(warn).ok());
    under_run.into_iter().flatten().chain(changes).chain(from_outside).collect()
}

/// The variable, then Android's properties. An error says where its entry is.
fn environment() -> Vec<Result<Setting, String>> {
    let variable = std::env::var_os(VARIABLE).unwrap_or_default();
    let variable = variable.to_string_lossy();
    let listed = parse_list(&variable).map(|it| it.map_err(|why| format!("in {VARIABLE}: {why}")));
    let properties = android::properties(keys()).into_iter().map(|(key, value)| {
        let at_fault = |why| format!("in {}{key}: {why}", android::PROPERTY_PREFIX);
        Setting::parse(key, &value).map_err(at_fault)
    });
    listed.chain(properties).collect()
}

fn keys() -> impl Iterator<Item = &'static str> {
    ROWS.iter().map(|row| row.key)
}

/// Reads `key=value,key=value`.
pub fn parse_list(list: &str) -> impl Iterator<Item = Result<Setting, SettingError>> {
    list::entries(list).map(|entry| {
        let (key, value) = entry.split_once('=').unwrap_or((entry, ""));
        Setting::parse(key, value)
    })
}

impl Config {
    /// The defaults with some changes. Of two for one key, the later counts.
    pub fn with(changes: &[Setting]) -> Self {
        let mut config = Self::default();
        changes.iter().for_each(|change| config.apply(change.clone()));
        config
    }

    /// What the variable asks for. Bad entries are reported when sampling starts.
    pub fn from_environment() -> Self {
        Self::with(&Vec::from_iter(environment().into_iter().flatten()))
    }
}

impl Setting {
    pub fn key(&self) -> &'static str {
        self.key_and_reach().0
    }

    pub fn parse(key: &str, value: &str) -> Result<Self, SettingError> {
        let (key, value) = (bare(key), bare(value));
        let Some(row) = ROWS.iter().find(|row| row.key.eq_ignore_ascii_case(key)) else {
            let keys = Vec::from_iter(keys()).join(", ");
            let key = excerpt(key);
            return Err(SettingError(format!(
                "unknown setting \"{key}\"; the settings are {keys}"
            )));
        };
        (row.parse)(value).map_err(|valid| {
            SettingError(format!("bad value \"{}\" for {}; use {valid}", excerpt(value), row.key))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::display::View;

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
    fn other_separators_quotes_and_words_mean_what_they_look_like() {
        let clean = Vec::from_iter(parse_list("record=a b.tsc,view=off,blocks=on,summary=off"));
        assert!(clean.iter().all(Result::is_ok) && clean[3] == Ok(Setting::Summary(None)));
        for typed in [
            "record=a b.tsc;view=off;blocks=true;summary=false;",
            "record=a b.tsc view = off\nblocks=1\tsummary=0",
            "record=\"a b.tsc\", 'view'='off', blocks=Yes summary=none",
            "\u{feff}“record=a b.tsc, view=off, blocks=on, summary=no”",
            "\"record=a b.tsc\" \"view=off\",'blocks=on';summary=‘off’",
        ] {
            assert_eq!(Vec::from_iter(parse_list(typed)), clean, "{typed}");
        }
    }

    #[test]
    fn a_path_is_the_one_that_was_meant_or_an_error() {
        let home = std::env::home_dir().unwrap();
        for (typed, meant) in [
            ("~/a.tsc", home.join("a.tsc")),
            ("'/a, b; view=c.tsc'", "/a, b; view=c.tsc".into()),
            ("/my run=3/a;b.tsc", "/my run=3/a;b.tsc".into()),
            ("/Ann's/off", "/Ann's/off".into()),
        ] {
            let parsed = Vec::from_iter(parse_list(&format!("record={typed}")));
            assert_eq!(parsed, [Ok(Setting::Record(Some(meant)))], "{typed}");
        }
        for (typed, cause) in [
            ("on", "./on"),
            ("1", "./1"),
            ("disabled", "./disabled"),
            ("=a.tsc", "./=a.tsc"),
            ("a.tsc sumary=b.json", "comma"),
            ("a.tsc:view=off", "comma"),
            ("a.tsc;full", "comma"),
            ("~ann/a", "only ~/"),
            ("$HOME/a", "only ~/"),
            ("\"a.tsc", "quotes"),
        ] {
            assert!(message(&format!("record={typed}")).contains(cause), "{typed}");
        }
        for typo in ["record=a.tsc;veiw=off", "record=a.tsc veiw=off"] {
            assert!(
                parse_list(typo)
                    .nth(1)
                    .unwrap()
                    .unwrap_err()
                    .0
                    .starts_with("unknown setting \"veiw\"")
            );
        }
        assert_eq!(Setting::parse("listen", "0"), Setting::parse("listen", "127.0.0.1:0"));
    }

    #[test]
    fn paths_keep_their_case_and_gain_the_process_id() {
        let expected = format!("/Tmp/a={}.json", std::process::id());
        let parsed = parse_list("Summary=/Tmp/a=%p.json").next();
        assert_eq!(parsed, Some(Ok(Setting::Summary(Some(expected.into())))));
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
        for key in keys() {
            assert!(Setting::parse(key, "").is_err(), "{key}");
            assert!(Setting::parse(key, &huge).unwrap_err().0.len() < 300, "{key}");
        }
    }

    #[test]
    fn every_default_is_a_valid_value() {
        for row in ROWS.iter().filter(|row| !row.default.is_empty()) {
            assert_eq!(Config::with(&[(row.parse)(row.default).unwrap()]), Config::default());
        }
    }

    #[test]
    fn the_manual_has_the_table() {
        let mut table = "| Key | Values | Default | Means |\n|---|---|---|---|\n".to_owned();
        for row in ROWS {
            let values = (row.parse)("").unwrap_err().replace("one of ", "");
            let values = values.replace(" of under 4096 bytes", "");
            let when = if row.reach == Reach::AtStart { "; only at the start" } else { "" };
            let (key, default, help) = (row.key, row.default, row.help.trim());
            table += &format!("| `{key}` | {values} | {default} | {help}{when} |\n");
        }
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
        let manual = std::fs::read_to_string(path).unwrap();
        let expected = manual[..manual.find("| Key |").unwrap()].to_owned() + &table;
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            return std::fs::write(path, expected).unwrap();
        }
        assert!(manual == expected, "run `make generated`");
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
