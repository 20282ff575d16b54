use tilescope_sampler::analysis::{DeviceView, Lookup, Values};
use tilescope_sampler::builder::BatchBuilder;
use tilescope_sampler::clock::SECOND_NS;
use tilescope_sampler::model::{Batch, Catalog, Engine, SourceState};
use tilescope_sampler::settings::Setting;
use tilescope_sampler::sources::{self, Context, Report, Source};
use tilescope_testkit::Tree;

/// Later than the real clock, which sources consult to allow for the time that they take.
pub const START_NS: u64 = 2_000_000_000 * SECOND_NS;

/// Polls sources by hand, a second apart.
pub struct Rig {
    pub sources: Vec<Box<dyn Source>>,
    builder: BatchBuilder,
    now_ns: u64,
    pub batch: Batch,
}

impl Rig {
    /// Opens the named sources and takes their baselines.
    pub fn new(tree: &Tree, names: &[&str]) -> Self {
        Self::with_settings(&[Setting::Root(tree.path().into())], names)
    }

    pub fn with_settings(settings: &[Setting], names: &[&str]) -> Self {
        let context = Context::new(settings, false);
        let entries = sources::all().into_iter().filter(|entry| names.contains(&entry.name));
        let sources = entries.map(|entry| (entry.open)(context.clone())).collect();
        let builder = BatchBuilder::new(START_NS);
        let mut rig = Self { sources, builder, now_ns: START_NS, batch: Batch::default() };
        rig.poll_after(0);
        rig
    }

    pub fn poll_after(&mut self, elapsed_ns: u64) {
        self.now_ns += elapsed_ns;
        for source in &mut self.sources {
            let mut report = Report::new(self.now_ns - elapsed_ns, self.now_ns);
            source.poll(&mut report);
            self.builder.report(report);
        }
        self.batch = self.builder.finish(self.now_ns);
    }

    /// The devices over the next second.
    pub fn second(&mut self) -> Vec<DeviceView> {
        self.poll_after(SECOND_NS);
        self.devices()
    }

    pub fn devices(&self) -> Vec<DeviceView> {
        devices(self.builder.catalog(), &self.batch)
    }

    pub fn state(&self, source: &str) -> &SourceState {
        &self.builder.catalog().sources[source]
    }
}

pub fn devices(catalog: &Catalog, batch: &Batch) -> Vec<DeviceView> {
    let values: Values = batch.samples.iter().map(|it| ((it.counter, it.pid), it.mean)).collect();
    Lookup { catalog, values: &values }.devices(None, |_| batch.end_ns - batch.start_ns)
}

/// Each process and its load on one engine.
pub fn loads(device: &DeviceView, engine: Engine) -> Vec<(u32, Option<f64>)> {
    device.processes.iter().map(|process| (process.pid, process.load_pct.get(engine))).collect()
}

#[track_caller]
pub fn assert_mentions(text: &str, part: &str) {
    assert!(text.contains(part), "{text:?} lacks {part:?}");
}
