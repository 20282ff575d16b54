//! Input with no compositor. Every reader of a device gets its events, so only a grab keeps them
//! from the app, and that takes the whole device.

mod decoder;
mod device;

use std::collections::BTreeMap;
use std::os::unix::fs::DirEntryExt as _;
use std::sync::Weak;
use std::time::{Duration, Instant};

use device::Device;
use tilescope::internal::Gate;
use tilescope_sampler::os::Descriptor;
use tilescope_sampler::settings::live;

use super::keys::Keyboard;

const FOLDER: &str = "/dev/input";
const SCAN_INTERVAL: Duration = Duration::from_secs(2);
const MAX_DEVICES: usize = 12;
const NO_DEVICE: &str = "No input: no touch screen or mouse in /dev/input can be read. Join the group `input`, or use `tilescope ctl panel NAME`.";
const NOT_ALLOWED: &str = "No touch, as the app would get it too. Allow it with input_grab=on.";
const TAKEN: &str =
    "No input: the app has grabbed the device. Use `tilescope ctl panel NAME` or `tilescope view`.";

#[derive(Default)]
pub struct Devices {
    /// The app's screens. Input goes to the first that presents.
    gates: Vec<Weak<Gate>>,
    /// By inode. One that is of no use is `None`, and is not opened again.
    known: BTreeMap<u64, Option<Device>>,
    scanned: Option<Instant>,
    keyboard: Keyboard,
    lack: Option<&'static str>,
}

impl Devices {
    pub fn adopt(&mut self, gate: Weak<Gate>) {
        self.gates.retain(|it| it.strong_count() > 0);
        self.gates.push(gate);
        self.lack = None;
    }

    fn all(&self) -> impl Iterator<Item = &Device> {
        self.known.values().flatten()
    }

    pub fn files(&self) -> impl Iterator<Item = &Descriptor> {
        self.all().map(|it| &it.file)
    }

    pub fn has_a_grab(&self) -> bool {
        self.all().any(|it| it.is_grabbed)
    }

    fn scan(&mut self) {
        let entries = std::fs::read_dir(FOLDER).into_iter().flatten().flatten();
        let entries = Vec::from_iter(
            entries.filter(|it| it.file_name().as_encoded_bytes().starts_with(b"event")),
        );
        self.known.retain(|inode, _| entries.iter().any(|it| it.ino() == *inode));
        for entry in entries {
            // One that cannot be opened is tried again, as udev may not have set its group yet.
            if !self.known.contains_key(&entry.ino()) && self.all().count() < MAX_DEVICES {
                self.known.extend(Device::open(&entry.path()).ok().map(|it| (entry.ino(), it)));
            }
        }
    }

    pub fn step(&mut self) {
        if self.scanned.is_none_or(|it| it.elapsed() >= SCAN_INTERVAL) {
            self.scanned = Some(Instant::now());
            self.scan();
        }
        // With no compositor, the app that presents is the one that has the focus.
        let gates = Vec::from_iter(self.gates.iter().filter_map(Weak::upgrade));
        let gate = gates.iter().find(|it| it.is_live()).or(gates.first());
        let (is_live, keyboard) = (gate.is_some_and(|it| it.is_live()), &mut self.keyboard);
        let is_open = live::grabs_input() && gate.is_some_and(|it| it.is_open());
        self.known.retain(|_, known| {
            let Some(device) = known else { return true };
            let is_there = device.read(gate.map(|it| &**it), keyboard).is_ok();
            let is_wanted =
                is_open && (device.is_pointer() || gate.is_some_and(|it| it.wants_text()));
            device.set_grab(is_wanted, !is_live);
            is_there
        });
        let lack = match () {
            () if !self.all().any(Device::is_pointer) => Some(NO_DEVICE),
            () if !live::grabs_input() => Some(NOT_ALLOWED),
            () => self.all().any(|it| it.is_refused).then_some(TAKEN),
        };
        if let Some(gate) = gate.filter(|it| lack != self.lack && it.size_px().is_some()) {
            self.lack = lack;
            gate.explain_lack(lack);
        }
    }
}
