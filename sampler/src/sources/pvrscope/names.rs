//! What a counter's name means. The names have changed three times.

use super::super::rank;
use super::NAME;
use crate::model::{CounterInfo, Engine, Role, WHOLE};

const FPS: &str = "Frames per second (FPS)";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Meaning {
    pub info: CounterInfo,
    pub gpu_index: usize,
    pub pid: u32,
}

fn engine(name: &str) -> Option<Engine> {
    let core = name.strip_prefix("GPU task load: ").or(name.strip_suffix(" active"));
    Some(match core.unwrap_or(if name == "SPM" { name } else { "" }) {
        "Renderer" | "3D" => Engine::Renderer,
        "Tiler" | "TA" | "Geometry" => Engine::Tiler,
        "Compute" => Engine::Compute,
        "2D" | "TDM" => Engine::TwoD,
        "SPM" => Engine::Spm,
        _ => return None,
    })
}

/// The library says only whether a counter is a percentage.
fn unit(name: &str) -> &'static str {
    let name = name.to_lowercase();
    match name {
        _ if name.contains("bytes per second") => "B/s",
        _ if name.contains("per second") => "1/s",
        _ if name.contains("clock speed") => "Hz",
        _ if name.split([' ', ':']).any(|word| word == "time") => "s",
        _ if name.contains("cycles per") => "cycles",
        _ => "",
    }
}

/// From `480: name` or `Processes/PID 480 (comm)/name`.
fn split_process(name: &str) -> Option<(u32, &str)> {
    let (pid, name) = match name.strip_prefix("Processes/PID ") {
        Some(rest) => (rest.split([' ', '/']).next()?, rest.rsplit_once('/')?.1),
        None => name.split_once(": ")?,
    };
    Some((pid.parse().ok()?, name))
}

/// From `GPU PowerVR …, Device 0/name`.
fn split_device(name: &str) -> Option<(usize, &str)> {
    let (index, name) = name.split_once(", Device ")?.1.split_once('/')?;
    Some((index.parse::<u8>().ok()?.into(), name))
}

/// `None` for a counter of the driver's own work, which belongs to no process.
pub(super) fn meaning(full_name: &str, is_percentage: bool) -> Option<Meaning> {
    let is_placeholder =
        |word: &&str| word.len() > 1 && word.starts_with('@') && word.ends_with('@');
    let words = full_name.split_whitespace().filter(|word| !is_placeholder(word));
    let tidy = Vec::from_iter(words).join(" ");
    let (gpu_index, name) = split_device(&tidy).unwrap_or((0, &tidy));
    let (pid, name) = match split_process(name) {
        Some((WHOLE, _)) => return None,
        process => process.unwrap_or((WHOLE, name)),
    };
    let last_part = name.rsplit('/').next().unwrap_or(name);
    let role = match last_part {
        FPS => Role::Fps,
        "GPU clock speed" => Role::GpuClock,
        _ => engine(last_part).map_or(Role::Other, Role::Load),
    };
    let description = match role {
        Role::Fps if pid == WHOLE => "The frames of all processes together",
        Role::Load(_) => "The share of the time that the engine had a task",
        _ => "A counter of PowerVR's driver",
    };
    let unit = if is_percentage || matches!(role, Role::Load(_)) { "%" } else { unit(name) };
    let info = CounterInfo {
        name: name.to_owned().into(),
        per_process: pid != WHOLE,
        ..CounterInfo::new(NAME, "", unit, role, description).ranked(rank::HARDWARE)
    };
    Some(Meaning { info, gpu_index, pid })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_era_of_names_is_recognised() {
        let load = Role::Load;
        let recent = |name| format!("GPU PowerVR SeriesBXM, BXM-8-256, Device 0/{name}");
        for (name, role, unit, pid) in [
            ("GPU task load: Renderer".into(), load(Engine::Renderer), "%", 0),
            ("GPU task load: 2D".into(), load(Engine::TwoD), "%", 0),
            ("GPU task time per frame: Tiler".into(), Role::Other, "s", 0),
            ("SPM".into(), load(Engine::Spm), "%", 0),
            ("Tiler load".into(), Role::Other, "", 0),
            ("Tiler active".into(), load(Engine::Tiler), "%", 0),
            ("Texturing active".into(), Role::Other, "", 0),
            ("480: Frames per second (FPS)".into(), Role::Fps, "1/s", 480),
            (recent("Geometry  active"), load(Engine::Tiler), "%", 0),
            (recent("TDM active"), load(Engine::TwoD), "%", 0),
            (recent("Compute active"), load(Engine::Compute), "%", 0),
            (recent("Renderer/Z load/store"), Role::Other, "", 0),
            (recent("GPU clock speed"), Role::GpuClock, "Hz", 0),
            (recent(FPS), Role::Fps, "1/s", 0),
            (format!("Processes/PID 77 (a/b)/{FPS} @PIDDRIVERCONTEXTSTR@"), Role::Fps, "1/s", 77),
        ] {
            let found = meaning(&name, false).unwrap();
            assert_eq!(
                (found.info.role, &*found.info.unit, found.pid),
                (role, unit, pid),
                "{name}"
            );
        }
        assert_eq!(meaning(&format!("0: {FPS}"), false), None);
    }

    proptest! {
        #![proptest_config(tilescope_testkit::seeded())]

        #[test]
        fn a_process_name_cannot_hide_the_pid(pid in 1u32.., comm in ".{0,15}") {
            let found = meaning(&format!("Processes/PID {pid} ({comm})/{FPS}"), false).unwrap();
            prop_assert_eq!((found.pid, &*found.info.name), (pid, FPS));
        }
    }
}
