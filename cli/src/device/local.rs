//! Samples this machine, with no app.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tilescope_sampler::model::{Batch, Catalog};
use tilescope_sampler::session::{Feed, Options, Sampler};
use tilescope_sampler::settings::Setting;

use super::bundle::{Recorder, Replay};

/// How long the first figures wait for a source that is slow to start.
const START_PATIENCE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Machine {
    /// The folder that holds proc and sys, as in a container; or a bundle from `probe --bundle`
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
    _replay: Option<Replay>,
}

impl Machine {
    pub fn root(&self) -> &Path {
        self.root.as_deref().unwrap_or("/".as_ref())
    }

    /// The options hold only while the replay is kept.
    pub fn options(&self) -> anyhow::Result<(Options, Option<Replay>)> {
        let mut options = Options::default();
        let mut replay = None;
        if let Some(root) = &self.root {
            replay = Replay::open(root)
                .with_context(|| format!("cannot use {} as the root", root.display()))?;
            options
                .settings
                .push(Setting::Root(replay.as_ref().map_or(root, |it| &it.root).clone()));
        }
        if let Some(replay) = &replay {
            options.sources = options.sources.into_iter().map(|it| replay.redirect(it)).collect();
        }
        options.settings.extend(self.counter_group.map(Setting::CounterGroup));
        options.settings.push(Setting::Ftrace(self.ftrace));
        Ok((options, replay))
    }

    pub fn sample(
        &self,
        period: Duration,
        recorder: Option<&Arc<Recorder>>,
    ) -> anyhow::Result<Local> {
        let (mut options, replay) = self.options()?;
        options.settings.push(Setting::Period(period));
        if let Some(recorder) = recorder {
            ensure!(replay.is_none(), "{} is a bundle already", self.root().display());
            options.sources = options.sources.into_iter().map(|it| recorder.watch(it)).collect();
        }
        // A signal only ends the stream, so that a trace or an unpacked bundle is cleaned up.
        // A second one kills.
        let is_interrupted = Arc::new(AtomicBool::new(false));
        for signal in
            [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|_| self.ftrace || replay.is_some())
        {
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_interrupted))?;
            signal_hook::flag::register(signal, Arc::clone(&is_interrupted))?;
        }
        let names: Vec<_> = options.sources.iter().map(|source| source.name).collect();
        let sampler = Sampler::start(options).context("cannot start sampling")?;
        let feed = sampler.subscribe();
        let mut local = Local { feed, sampler, first: None, is_interrupted, _replay: replay };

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
