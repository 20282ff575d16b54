//! Every setting, one row each. The manual's table is made from these rows.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::address::Address;
use crate::display::{Corner, HudSize, Panel, Taking, View};
use crate::groups::MAX_HARDWARE_GROUP;
use crate::model::MAX_TEXT_BYTES;
use crate::parse::{choice, number, number_or_auto, off_or, off_or_path, path, switch};

/// Which hooked GL calls become spans. Each includes those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum DriverCalls {
    Off,
    #[default]
    Expensive,
    All,
}

/// How the stacks behind hitches are had.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stacks {
    Off,
    #[default]
    On,
    Signal,
}

/// Which frames are inspected for their passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Passes {
    Off,
    #[default]
    On,
    Always,
}

/// Whether blocks, marks, counters and tunables also go to PVRTune.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PvrTune {
    #[default]
    Off,
    /// The hardware's counters are left to PVRPerfServer.
    On,
    /// We go on reading them, as the server does not.
    KeepCounters,
}

/// Who may change a setting while running. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    AtStart,
    App,
    /// A client on a Unix socket, who is the app's own user or root.
    Owner,
    Network,
}

#[cfg_attr(not(test), expect(dead_code, reason = "the rest is for the manual"))]
pub(super) struct Row {
    pub key: &'static str,
    /// Gives a setting, or says what a valid value looks like.
    pub parse: fn(&str) -> Result<Setting, String>,
    /// Empty for none.
    pub default: &'static str,
    pub reach: Reach,
    pub help: &'static str,
}

/// A row is its help, then `Variant key: type = default, reach, parser`.
macro_rules! settings {
    ($(#[doc = $help:literal] $variant:ident $key:ident: $kind:ty = $default:literal, $reach:ident, $parse:expr;)*) => {
        /// One key with a valid value.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Setting {
            $($variant($kind),)*
        }

        /// A value for every key.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Config {
            $(pub $key: $kind,)*
        }

        pub(super) const ROWS: &[Row] = &[$(Row {
            key: stringify!($key),
            parse: |text| parsers::$key(text).map(Setting::$variant),
            default: $default,
            reach: Reach::$reach,
            help: $help,
        }),*];

        mod parsers {
            use super::*;
            $(pub fn $key(text: &str) -> Result<$kind, String> {
                let parse: fn(&str) -> Result<$kind, String> = $parse;
                parse(text)
            })*
        }

        impl Default for Config {
            fn default() -> Self {
                Self { $($key: parsers::$key($default).unwrap_or_default(),)* }
            }
        }

        impl Config {
            pub(crate) fn apply(&mut self, setting: Setting) {
                match setting {
                    $(Setting::$variant(value) => self.$key = value,)*
                }
            }
        }

        impl Setting {
            pub(crate) fn key_and_reach(&self) -> (&'static str, Reach) {
                match self {
                    $(Self::$variant(_) => (stringify!($key), Reach::$reach),)*
                }
            }
        }
    };
}

settings! {
    /// sampling goes on while it is `off`
    View view: View = "hud", Network,
        |text| choice(text, &[("off", View::Off), ("hud", View::Hud), ("full", View::Full)]);
    /// `auto` takes the [line](overlay.md#small-screens) in a small window
    Hud hud: HudSize = "auto", Network, |text| choice(text,
        &[("auto", HudSize::Auto), ("line", HudSize::Line), ("standard", HudSize::Standard)]);
    /// how much of the window the full view takes
    IsHalf full_view: bool = "whole", Network, |text| choice(text, &[("whole", false), ("half", true)]);
    /// the panel that the full view turns to
    Panel panel: Panel = "timeline", Network, |text| choice(text, &Panel::NAMED);
    /// the HUD's corner, after rotation
    Position position: Corner = "top-left", Network, corner;
    /// pixels per point; lowered if the HUD would not fit
    Scale scale: Option<f32> = "auto", Network, |text| number_or_auto(text, 0.5..=8.0);
    /// clockwise, for a panel that is mounted turned
    QuarterTurns rotate: u8 = "0", Network,
        |text| choice(text, &[("0", 0), ("90", 1), ("180", 2), ("270", 3)]);
    /// a TrueType or OpenType file for [names in other scripts](overlay.md#names), tried before the system's
    Font font: Option<Arc<Path>> = "off", App, |text| Ok(off_or_path(text)?.map(Arc::from));
    /// how long counters are averaged for
    Period period_ms: Duration = "100", Network, |text| number(text, 10..=10_000).map(Duration::from_millis);
    /// the frame time that the app aims for; the graph's line is otherwise at 16.7
    Budget budget_ms: Option<Duration> = "auto", Network,
        |text| Ok(number_or_auto(text, 0.1..=10_000.0)?.map(|ms: f64| Duration::from_secs_f64(ms / 1e3)));
    /// records blocks, counters, marks and driver calls
    Blocks blocks: bool = "on", Network, switch;
    /// the [summary](overlay.md#the-summary), replaced about once a second and at exit
    Summary summary: Option<PathBuf> = "off", App, off_or_path;
    /// [Prometheus text](metrics.md), replaced about once a second and at exit
    Metrics metrics: Option<PathBuf> = "off", App, off_or_path;
    /// your name for this run, such as a commit, in [comparisons](compare.md) and metrics
    Label label: String = "", Network, short_text;
    /// which [GL calls](driver-calls.md) become spans
    DriverCalls driver_calls: DriverCalls = "expensive", Network, |text| choice(text,
        &[("off", DriverCalls::Off), ("expensive", DriverCalls::Expensive), ("all", DriverCalls::All)]);
    /// inspects a few frames now and then for [passes and advice](passes.md); `always` inspects them all
    Passes passes: Passes = "on", Network,
        |text| choice(text, &[("on", Passes::On), ("always", Passes::Always), ("off", Passes::Off)]);
    /// makes one [explanation](explain.md), this long after the first frame
    ExplainAfter explain_after_s: Option<Duration> = "off", App,
        |text| off_or(text, |text| number(text, 0.0..=86_400.0).map(Duration::from_secs_f64));
    /// keeps the GLSL of linked programs
    Shaders shaders: bool = "off", App, switch;
    /// Shift_R+F11 and Shift_R+F12 in an injected app; only from the variable
    Hotkey hotkey: bool = "on", App, switch;
    /// what an injected overlay [takes from the app](input.md): input on the open full view, also on the HUD's top row, or none
    Input input: Taking = "full", Owner,
        |text| choice(text, &[("full", Taking::Full), ("hud", Taking::Hud), ("off", Taking::Off)]);
    /// with no compositor, takes the whole [touch screen and mouse](input.md#with-no-compositor) while the full view is open
    InputGrab input_grab: bool = "off", Owner, switch;
    /// with no compositor, the touch screen's calibration as libinput has it; only from the variable
    TouchMatrix touch_matrix: Option<[f32; 6]> = "auto", AtStart, matrix_or_auto;
    /// whether an injected overlay is drawn into pbuffers and pixmaps, which the app may read; their swaps count as frames either way
    Pbuffers pbuffers: bool = "off", App, switch;
    /// a signal that hides and shows the overlay
    ToggleSignal toggle_signal: Option<i32> = "", App, free_signal;
    /// times [GPU blocks](gpu-blocks.md)
    GpuBlocks gpu_blocks: bool = "off", App, switch;
    /// the [hardware counter group](gpus.md#pvrscope) to read
    CounterGroup counter_group: u32 = "0", Network, |text| number(text, 0..=MAX_HARDWARE_GROUP);
    /// also sends blocks, marks, counters and tunables to [PVRTune](pvrtune.md)
    PvrTune pvrtune: PvrTune = "off", AtStart, |text| choice(text,
        &[("on", PvrTune::On), ("off", PvrTune::Off), ("keep-counters", PvrTune::KeepCounters)]);
    /// the file of [derived counters, groups and pins](counters.md#the-file)
    Groups groups: Option<Arc<Path>> = "off", App, |text| Ok(off_or_path(text)?.map(Arc::from));
    /// [kernel task timelines](gpus.md#kernel-traces)
    Ftrace ftrace: bool = "off", AtStart, switch;
    /// where `proc/` and `sys/` are, for containers and tests
    Root root: PathBuf = "/", AtStart, path;
    /// writes a [capture](captures.md)
    Record record: Option<PathBuf> = "off", Network, off_or_path;
    /// starts a new capture file at this size
    RecordLimitBytes record_limit_mb: Option<u64> = "off", Owner, |text| off_or(text, megabytes);
    /// keeps this many of those files
    RecordKeep record_keep: Option<usize> = "off", Owner, |text| off_or(text, |text| number(text, 1..=100_000));
    /// keeps the files of this many [earlier runs](captures.md#earlier-runs)
    RecordKeepRuns record_keep_runs: Option<usize> = "off", AtStart, |text| off_or(text, |text| number(text, 0..=100_000));
    /// the folder in which a client over TCP may record
    RecordDir record_dir: Option<PathBuf> = "off", App, off_or_path;
    /// names [the function](hitches.md#the-function) behind each hitch; under `tilescope run` the default is `signal`
    Stacks stacks: Stacks = "on", App,
        |text| choice(text, &[("on", Stacks::On), ("signal", Stacks::Signal), ("off", Stacks::Off)]);
    /// saves the seconds around each hitch in this folder; see [Hitches](hitches.md#the-flight-recorder)
    HitchDir hitch_dir: Option<PathBuf> = "off", App, off_or_path;
    /// the shortest hitch to save
    HitchMinMs hitch_min_ms: f64 = "0", App, |text| number(text, 0.0..=60_000.0);
    /// the least time between two saved hitches
    HitchInterval hitch_interval_s: Duration = "30", App, |text| number(text, 1..=86_400).map(Duration::from_secs);
    /// the most disk space for saved hitches
    HitchLimitBytes hitch_limit_mb: u64 = "100", App, megabytes;
    /// accepts [remote clients](remote.md); under `tilescope run` the default is `auto`
    Listen listen: Option<Address> = "off", App, |text| off_or(text, Address::to_listen_at);
    /// the file with the secret that clients must send
    TokenFile token_file: Option<PathBuf> = "off", App, off_or_path;
}

fn corner(text: &str) -> Result<Corner, String> {
    let corner = |right, bottom| Corner { right, bottom };
    let corners = [
        ("top-left", corner(false, false)),
        ("top-right", corner(true, false)),
        ("bottom-left", corner(false, true)),
        ("bottom-right", corner(true, true)),
    ];
    choice(text, &corners)
}

fn free_signal(text: &str) -> Result<Option<i32>, String> {
    match choice(text, &[("usr1", libc::SIGUSR1), ("usr2", libc::SIGUSR2)])? {
        number if crate::signals::is_handled_by_java_vm(number) => {
            Err("the other one, as the Java VM needs this signal".into())
        }
        number => Ok(Some(number)),
    }
}

fn short_text(text: &str) -> Result<String, String> {
    let is_short = (1..=MAX_TEXT_BYTES).contains(&text.len());
    is_short.then(|| text.into()).ok_or_else(|| format!("1 to {MAX_TEXT_BYTES} bytes of text"))
}

fn matrix_or_auto(text: &str) -> Result<Option<[f32; 6]>, String> {
    if text.eq_ignore_ascii_case("auto") {
        return Ok(None);
    }
    let numbers = text.split_whitespace().map(|it| number(it, -1e3..=1e3).ok());
    let matrix = numbers.collect::<Option<Vec<f32>>>().and_then(|it| it.try_into().ok());
    matrix.map(Some).ok_or_else(|| "auto or six numbers with spaces between them".into())
}

/// In bytes.
fn megabytes(text: &str) -> Result<u64, String> {
    number(text, 0.01..=1e6).map(|megabytes: f64| (megabytes * 1e6) as u64)
}
