use super::{CounterInfo, Definition, Device, Engine, Event, Role, SourceState, Span, Text};

/// A measured value, or why there is none and what to do about it.
pub type Value = Result<f64, Text>;

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    pub device: Option<Device>,
    pub info: CounterInfo,
    /// [`super::WHOLE`] for a device or the machine. On a per-process counter, an absent
    /// value with that `pid` gives the reason for every process.
    pub pid: u32,
    pub start_ns: u64,
    pub end_ns: u64,
    pub value: Value,
}

/// A task, or a wait for one. The builder fills in the span's `device` and `name`.
#[derive(Clone, Debug, PartialEq)]
pub struct DeviceWork {
    pub device: Device,
    pub name: Text,
    pub span: Span,
}

/// What one poll found.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// When the previous poll began; equal to `now_ns` on the first.
    pub previous_ns: u64,
    pub now_ns: u64,
    pub readings: Vec<Reading>,
    pub work: Vec<DeviceWork>,
    pub events: Vec<Event>,
    pub definitions: Vec<Definition>,
}

impl Report {
    pub fn new(previous_ns: u64, now_ns: u64) -> Self {
        Self { previous_ns, now_ns, ..Self::default() }
    }

    /// Adds a value that covers the time since the previous poll.
    pub fn add(&mut self, device: Option<&Device>, info: CounterInfo, pid: u32, value: Value) {
        let (start_ns, end_ns) = (self.previous_ns, self.now_ns);
        self.readings.push(Reading { device: device.cloned(), info, pid, start_ns, end_ns, value });
    }

    /// For a source whose process ids are not those of `proc`. The whole device's figures remain.
    pub(crate) fn forget_processes(&mut self) {
        const WHY: &str =
            "its process ids are the host's: mount the host's /proc and /sys and set root=";
        self.readings.retain(|reading| !reading.info.per_process);
        self.work.iter_mut().for_each(|work| work.span.owner = super::WHOLE);
        self.definitions.retain(|definition| !matches!(definition, Definition::Process(..)));
        for definition in &mut self.definitions {
            if let Definition::Source(state @ SourceState { working: true, .. }) = definition {
                state.remedy = WHY.into();
            }
        }
    }

    pub fn state(&mut self, mut state: SourceState) {
        let takes_root = ["root", "mount"].iter().any(|word| state.remedy.contains(word));
        if takes_root && crate::android::is_android() {
            state.remedy = "none, as Android's SELinux rules keep these files from apps".into();
        }
        self.definitions.push(Definition::Source(state));
    }
}

impl CounterInfo {
    /// An engine's load, named after the way in which it is measured.
    pub(crate) fn load(
        source: &'static str,
        engine: Engine,
        method: &str,
        description: &'static str,
    ) -> Self {
        let name = format!("{} load ({method})", engine.label()).into();
        Self { name, ..Self::new(source, "", "%", Role::Load(engine), description) }
    }
}

impl SourceState {
    pub fn working(name: impl Into<Text>, detail: impl Into<Text>) -> Self {
        let (name, detail) = (name.into(), detail.into());
        Self { name, working: true, detail, clock: "monotonic".into(), ..Self::default() }
    }

    pub fn failing(name: impl Into<Text>, why: impl Into<Text>, remedy: impl Into<Text>) -> Self {
        Self { name: name.into(), detail: why.into(), remedy: remedy.into(), ..Self::default() }
    }

    pub(crate) fn for_other_gpus(name: &'static str, why: impl Into<Text>) -> Self {
        Self { is_for_other_gpus: true, ..Self::failing(name, why, "") }
    }
}
