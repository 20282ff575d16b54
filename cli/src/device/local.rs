//! Samples this machine, with no app.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tilescope_sampler::model::{Batch, Catalog};
use tilescope_sampler::session::{Feed, Options, Sampler};
use tilescope_sampler::settings::Setting;

/// How long the first figures wait for a source that is slow to start.
const START_PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Machine {
    /// The folder that holds proc and sys, for containers and tests
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// The group of hardware counters to read, where there are groups
    #[arg(long, value_name = "N")]
    counter_group: Option<u32>,
    /// Also trace each GPU job through the kernel's tracefs, which needs root
    #[arg(long)]
    ftrace: bool,
}

/// This machine's batches. The first has no length, and holds what the sources found at the start.
pub struct Local {
    sampler: Sampler,
    feed: Feed,
    first: Option<Batch>,
    is_interrupted: Arc<AtomicBool>,
}

impl Machine {
    pub fn settings(&self) -> anyhow::Result<Vec<Setting>> {
        let mut settings = Vec::new();
        if let Some(root) = &self.root {
            root.read_dir()
                .with_context(|| format!("cannot use {} as the root", root.display()))?;
            settings.push(Setting::Root(root.clone()));
        }
        settings.extend(self.counter_group.map(Setting::CounterGroup));
        settings.push(Setting::Ftrace(self.ftrace));
        Ok(settings)
    }

    pub fn sample(&self, period: Duration) -> anyhow::Result<Local> {
        let settings = [vec![Setting::Period(period)], self.settings()?].concat();
        // A signal only ends the stream, so that the trace is cleaned up. A second one kills.
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|_| self.ftrace) {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        let options = Options { settings, ..Options::default() };
        let names: Vec<_> = options.sources.iter().map(|source| source.name).collect();
        let sampler = Sampler::start(options).context("cannot start sampling")?;
        let mut local = Local { feed: sampler.subscribe(), sampler, first: None, is_interrupted };

        let (mut first, mut catalog) = (Batch::default(), Catalog::default());
        let deadline = Instant::now() + START_PATIENCE;
        while names.iter().any(|name| !catalog.sources.contains_key(*name))
            && let Ok(batch) = local.feed.recv_deadline(deadline)
        {
            batch.definitions.iter().for_each(|definition| _ = catalog.apply(definition));
            first.samples.extend(&batch.samples);
            (first.start_ns, first.end_ns) = (batch.end_ns, batch.end_ns);
        }
        ensure!(first.end_ns > 0, "the sampler gave nothing in {START_PATIENCE:?}");
        local.first = Some(Batch { definitions: catalog.definitions(), ..first });
        Ok(local)
    }
}

impl Iterator for Local {
    type Item = Arc<Batch>;

    fn next(&mut self) -> Option<Arc<Batch>> {
        if self.is_interrupted.load(Relaxed) {
            return None;
        }
        self.first.take().map(Arc::new).or_else(|| Some(Arc::clone(&*self.feed.recv().ok()?)))
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.sampler.stop();
    }
}
