//! What is changed on a device, and the way back.
//!
//! The way back is stored on the device before the first change. So it is still there after a
//! crash, a pulled cable or a reboot, as Android's settings are.

use std::sync::LazyLock;

use anyhow::{Context as _, Result};
use tilescope_sampler::android::{self, LAYER_FILE};
use tilescope_sampler::clock;

use super::adb::{Device, line};

const UNDO_FILE: &str = "/data/local/tmp/tilescope-undo.sh";
/// Only the shell can write here, and an app cannot load a library from here.
pub const STAGED_LAYER: &str = "/data/local/tmp/libtilescope_layer.so";

pub struct Changes {
    forward: Vec<String>,
    back: Vec<String>,
}

/// The first line of this run's way back.
fn signature() -> &'static str {
    static LINE: LazyLock<String> = LazyLock::new(|| format!("# {}", clock::unix_ns()));
    &LINE
}

/// Whether a later run has undone this one's changes, and made its own.
pub fn is_taken_over(device: &Device) -> bool {
    let first_line = device.script(&format!("head -n 1 {UNDO_FILE} 2>/dev/null || true"));
    first_line.is_ok_and(|line| !line.is_empty() && line != signature())
}

impl Changes {
    /// The app keeps its settings and the layer until it stops.
    pub fn of_app(package: &str) -> Result<Self> {
        Ok(Self { forward: Vec::new(), back: vec![line(["am", "force-stop", package])?] })
    }

    pub fn set_property(&mut self, device: &Device, key: &str, value: &str) -> Result<()> {
        let name = format!("{}{key}", android::PROPERTY_PREFIX);
        let before = device.shell(&["getprop", &name])?;
        self.forward.push(line(["setprop", &name, value])?);
        self.back.push(line(["setprop", &name, &before])?);
        Ok(())
    }

    /// The layer must be at [`STAGED_LAYER`] when these are made.
    pub fn enable_layer(&mut self, device: &Device, package: &str) -> Result<()> {
        self.forward.push(line(["run-as", package, "cp", "-f", STAGED_LAYER, LAYER_FILE])?);
        // The app may have been removed by then.
        self.back.push(line(["run-as", package, "rm", "-f", LAYER_FILE])? + " || true");
        self.back.push(line(["rm", "-f", STAGED_LAYER])?);
        // The third would otherwise bring another tool's Vulkan layers into this app.
        for (key, value) in [
            ("gpu_debug_app", package),
            ("gpu_debug_layers_gles", LAYER_FILE),
            ("gpu_debug_layers", "null"),
            ("enable_gpu_debug_layers", "1"),
        ] {
            let set = |value| match value {
                "null" => line(["settings", "delete", "global", key]),
                _ => line(["settings", "put", "global", key, value]),
            };
            let before = device.shell(&["settings", "get", "global", key])?;
            self.forward.push(set(value)?);
            self.back.push(set(&before)?);
        }
        Ok(())
    }

    pub fn store_way_back(&self, device: &Device) -> Result<()> {
        let script = Vec::from_iter(self.back.iter().rev().map(|it| format!("{it} || failed=1\n")));
        let script = format!("{}\n{}exit $failed\n", signature(), script.concat());
        device.script(&format!("{} >{UNDO_FILE}", line(["printf", "%s", &script])?))?;
        Ok(())
    }

    pub fn make(&self, device: &Device) -> Result<()> {
        for change in &self.forward {
            device.script(change).with_context(|| format!("the device refused `{change}`"))?;
        }
        Ok(())
    }
}

/// Returns whether there was anything to undo.
pub fn undo(device: &Device) -> Result<bool> {
    let script =
        format!("if [ -f {UNDO_FILE} ]; then sh {UNDO_FILE} && rm {UNDO_FILE} && echo undone; fi");
    let mut was_changed = device.script(&script)?.ends_with("undone");
    let ours = format!("localabstract:{}", android::socket_name(""));
    for forward in device.adb(&["forward", "--list"])?.lines() {
        if let [socket, port, serial] = Vec::from_iter(forward.rsplitn(3, ' '))[..]
            && serial == device.serial
            && socket.starts_with(&ours)
        {
            device.adb(&["forward", "--remove", port])?;
            was_changed = true;
        }
    }
    Ok(was_changed)
}
