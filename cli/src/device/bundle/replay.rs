//! Lets the sources read a bundle in place of this machine.

use std::fs::File;
use std::io::{self, Read as _};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use tar::EntryType;
use tempfile::TempDir;
use tilescope_sampler::model::{CounterInfo, Device, SourceState};
use tilescope_sampler::sources::{Report, Source, SourceEntry, Witness};

use super::{MANIFEST, Manifest, VERSION};

const MAX_UNPACKED_BYTES: u64 = 32 << 20;

#[derive(Debug)]
pub struct Replay {
    pub root: PathBuf,
    manifest: Arc<Manifest>,
    _unpacked: Option<TempDir>,
}

impl Witness for Manifest {
    fn before(&self, path: &Path, is_opening: bool) -> io::Result<()> {
        let refusal =
            self.refusals.iter().find(|it| it.path == path && it.is_opening == is_opening);
        refusal.map_or(Ok(()), |refusal| Err(io::Error::from_raw_os_error(refusal.errno)))
    }

    fn after(&self, _: &Path, _: bool, _: Result<&[u8], &io::Error>) {}
}

/// Says again what a source said on the board.
struct Echo(SourceState);

impl Source for Echo {
    fn poll(&mut self, report: &mut Report) {
        report.state(self.0.clone());
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        None
    }
}

/// A source on files that never change, where the difference of two readings would be a false 0.
struct Still {
    source: Box<dyn Source>,
    /// What the first poll could say, and so takes only one reading.
    first: Option<Vec<(Option<Device>, CounterInfo, u32)>>,
}

impl Source for Still {
    fn poll(&mut self, report: &mut Report) {
        self.source.poll(report);
        let first = self.first.get_or_insert_with(|| {
            let measured = report.readings.iter().filter(|it| it.value.is_ok());
            measured.map(|it| (it.device.clone(), it.info.clone(), it.pid)).collect()
        });
        for reading in report.readings.iter_mut().filter(|it| it.value == Ok(0.0)) {
            if !first.contains(&(reading.device.clone(), reading.info.clone(), reading.pid)) {
                reading.value = Err("a bundle is one instant, and this takes two".into());
            }
        }
    }

    fn min_poll_interval(&self) -> Option<Duration> {
        self.source.min_poll_interval()
    }
}

/// Whether a link leads to something in the bundle, or is a descriptor's, which is never opened.
fn is_harmless(link: &Path, target: &Path) -> bool {
    let steps_up = target.components().take_while(|it| *it == Component::ParentDir).count();
    let is_plain = |path: &Path, skipped| {
        path.components().skip(skipped).all(|it| matches!(it, Component::Normal(_)))
    };
    let is_descriptor = link.parent().is_some_and(|it| it.ends_with("fd"));
    is_plain(link, 0) && steps_up < link.iter().count() && is_plain(target, steps_up)
        || is_descriptor && target.parent() == Some("/dev/dri".as_ref())
}

fn unpack(file: File) -> Result<TempDir> {
    let mut bytes = Vec::new();
    let mut input = flate2::read::GzDecoder::new(file).take(MAX_UNPACKED_BYTES);
    input.read_to_end(&mut bytes).context("it is no whole bundle from `probe --bundle`")?;
    ensure!(input.limit() > 0, "it unpacks to over {} MiB", MAX_UNPACKED_BYTES >> 20);
    let folder = tempfile::tempdir()?;
    let real = folder.path().canonicalize()?;
    for entry in tar::Archive::new(&bytes[..]).entries()? {
        let mut entry = entry.context("it is no whole bundle from `probe --bundle`")?;
        let path = entry.path()?.into_owned();
        let path = path.strip_prefix(".").unwrap_or(&path);
        // A link's depth is known only if no link leads to it.
        let is_direct = || path.ancestors().skip(1).all(|it| !real.join(it).is_symlink());
        match (entry.header().entry_type(), entry.link_name()?) {
            (EntryType::Directory | EntryType::Regular, _) => {}
            (EntryType::Symlink, Some(target)) if is_harmless(path, &target) && is_direct() => {}
            _ => bail!(
                "{} in the bundle is not a file, a folder or a link that stays inside it",
                path.display()
            ),
        }
        entry.unpack_in(&real)?;
    }
    Ok(folder)
}

impl Replay {
    /// `None` for a folder that is no unpacked bundle.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let unpacked =
            if path.metadata()?.is_dir() { None } else { Some(unpack(File::open(path)?)?) };
        let mut root = unpacked.as_ref().map_or(path, TempDir::path).to_owned();
        // Someone who packs it again may include the folder that it was in.
        if unpacked.is_some() && !root.join(MANIFEST).exists() {
            root = root.read_dir()?.next().context("it is empty")??.path();
        }
        if unpacked.is_none() && !root.join(MANIFEST).exists() {
            root.read_dir()?;
            return Ok(None);
        }
        let json = std::fs::read(root.join(MANIFEST)).context(MANIFEST)?;
        let json: serde_json::Value = serde_json::from_slice(&json).context(MANIFEST)?;
        ensure!(json["version"].is_number(), "{MANIFEST} has no version");
        ensure!(
            json["version"] == VERSION,
            "it is a bundle of version {}; use a newer Tilescope",
            json["version"]
        );
        let manifest = Arc::new(serde_json::from_value(json).context(MANIFEST)?);
        Ok(Some(Self { root, manifest, _unpacked: unpacked }))
    }

    /// No library or device of this machine is used.
    pub fn redirect(&self, mut entry: SourceEntry) -> SourceEntry {
        let (manifest, name, open) = (Arc::clone(&self.manifest), entry.name, entry.open);
        let only_reads = entry.only_reads;
        entry.open = Box::new(move |mut context| {
            if only_reads {
                context.witness = Some(manifest);
                return Box::new(Still { source: open(context), first: None });
            }
            Box::new(Echo(match manifest.sources.iter().find(|it| it.name == name) {
                Some(stated) => SourceState {
                    working: stated.working,
                    is_for_other_gpus: stated.is_for_other_gpus,
                    ..SourceState::failing(name, stated.detail.clone(), stated.remedy.clone())
                },
                None => SourceState::failing(name, "the bundle does not say", ""),
            }))
        });
        entry
    }
}
