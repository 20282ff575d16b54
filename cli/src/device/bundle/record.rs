//! Writes a bundle. It holds only what a source has read, since some files do harm when read.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use flate2::write::GzEncoder;
use tar::{EntryType, Header};
use tilescope_sampler::model::Catalog;
use tilescope_sampler::sources::{self, SourceEntry, Witness};

use super::{MANIFEST, Manifest, Refusal, Stated, VERSION};

#[derive(Debug, Default)]
struct Seen {
    contents: BTreeMap<PathBuf, Vec<u8>>,
    refusals: BTreeSet<Refusal>,
}

#[derive(Debug, Default)]
pub struct Recorder(Mutex<Seen>);

enum Entry {
    Folder,
    File(Vec<u8>),
    Link(PathBuf),
}

impl Witness for Recorder {
    fn before(&self, _: &Path, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn after(&self, path: &Path, is_opening: bool, result: Result<&[u8], &io::Error>) {
        let (mut seen, path) = (self.seen(), path.to_owned());
        match result.map_err(|error| (error.kind(), error.raw_os_error())) {
            Ok(content) if is_opening => _ = seen.contents.insert(path, content.to_vec()),
            Ok(_) => _ = seen.contents.entry(path).or_default(),
            Err((io::ErrorKind::NotFound, _) | (_, None)) => {}
            Err((_, Some(errno))) => _ = seen.refusals.insert(Refusal { path, is_opening, errno }),
        }
    }
}

/// The process that a path is about, and the rest of the path.
fn of_process(path: &Path) -> Option<(u32, &Path)> {
    let mut parts = path.strip_prefix("proc").ok()?.iter();
    Some((parts.next()?.to_str()?.parse().ok()?, parts.as_path()))
}

impl Seen {
    /// Every process is searched, but only those on a GPU are anybody's business.
    fn forget_bystanders(&mut self) {
        let is_usage = |rest: &Path| rest.starts_with("fdinfo") || rest.ends_with("schedstat");
        let processes = self.contents.keys().filter_map(|path| of_process(path));
        let clients = BTreeSet::from_iter(processes.filter(|it| is_usage(it.1)).map(|it| it.0));
        let is_kept = |path: &Path| of_process(path).is_none_or(|(pid, _)| clients.contains(&pid));
        self.contents.retain(|path, _| is_kept(path));
        // One closed process is enough for the advice to run as root.
        let closed = self.refusals.iter().find(|it| it.path.ends_with("fd")).cloned();
        self.refusals.retain(|refusal| is_kept(&refusal.path));
        self.contents.extend(closed.iter().flat_map(|it| Some((it.path.parent()?.into(), vec![]))));
        self.refusals.extend(closed);
    }
}

/// Adds a path with every folder and link on the way to it.
fn add(
    root: &Path,
    path: &Path,
    content: &[u8],
    entries: &mut BTreeMap<PathBuf, Entry>,
) -> Option<()> {
    let mut here = PathBuf::new();
    for part in path {
        let depth = here.iter().count();
        here.push(part);
        // `proc` and `sys` may be links to anywhere, and become folders.
        if let (1.., Ok(target)) = (depth, root.join(&here).read_link()) {
            let real = root.join(&here).canonicalize().ok();
            let top = Path::new(path.iter().next()?);
            let inside = real.and_then(|real| {
                let rest = real.strip_prefix(root.join(top).canonicalize().ok()?).ok()?;
                Some(top.join(rest))
            });
            let Some(inside) = inside.filter(|_| of_process(&here).is_none()) else {
                // Sources want only the name of a driver, and only the text of a descriptor's link.
                let is_node = target.starts_with("/dev/dri");
                let target = if is_node { target } else { target.file_name()?.into() };
                entries.insert(here, Entry::Link(target));
                return Some(());
            };
            entries.insert(here, Entry::Link(PathBuf::from("../".repeat(depth)).join(&inside)));
            here = inside;
            for folder in here.ancestors().skip(1) {
                entries.entry(folder.into()).or_insert(Entry::Folder);
            }
        }
        // A process may be gone by now, and what was read of it must not be.
        let is_folder =
            root.join(&here).metadata().map_or(part != path.file_name()?, |it| it.is_dir());
        entries.entry(here.clone()).or_insert(if is_folder {
            Entry::Folder
        } else {
            Entry::File(Vec::new())
        });
    }
    if !content.is_empty() {
        entries.insert(here, Entry::File(content.to_vec()));
    }
    Some(())
}

/// The path of a library could tell the user's name.
fn without_folders(text: &str) -> String {
    let is_the_kernels =
        |word: &str| ["/sys", "/proc", "/dev"].iter().any(|it| word.starts_with(it));
    let words = text.split(' ').map(|word| match word.rsplit_once('/') {
        Some((_, name)) if !is_the_kernels(word) => name,
        _ => word,
    });
    Vec::from_iter(words).join(" ")
}

impl Recorder {
    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch(self: &Arc<Self>, mut entry: SourceEntry) -> SourceEntry {
        if entry.only_reads {
            let (witness, open) = (Arc::clone(self), entry.open);
            entry.open = Box::new(|mut context| {
                context.witness = Some(witness);
                open(context)
            });
        }
        entry
    }

    /// Returns the files whose content it took.
    pub fn save(&self, root: &Path, catalog: &Catalog, file: File) -> io::Result<Vec<PathBuf>> {
        let (root, mut seen) = (root.canonicalize()?, std::mem::take(&mut *self.seen()));
        seen.forget_bystanders();
        let mut entries = BTreeMap::new();
        seen.contents
            .iter()
            .for_each(|(path, content)| _ = add(&root, path, content, &mut entries));
        entries.remove(Path::new(""));

        let others = sources::all().into_iter().filter(|entry| !entry.only_reads);
        let states = others.filter_map(|entry| catalog.sources.get(entry.name));
        let sources = Vec::from_iter(states.map(|state| Stated {
            name: state.name.to_string(),
            working: state.working,
            is_for_other_gpus: state.is_for_other_gpus,
            detail: without_folders(&state.detail),
            remedy: without_folders(&state.remedy),
        }));
        let tilescope = env!("CARGO_PKG_VERSION").into();
        let manifest = Manifest { version: VERSION, tilescope, refusals: seen.refusals, sources };
        entries.insert(MANIFEST.into(), Entry::File(serde_json::to_vec_pretty(&manifest)?));
        write(&entries, file)?;
        entries.retain(|_, entry| matches!(entry, Entry::File(content) if !content.is_empty()));
        Ok(entries.into_keys().collect())
    }
}

fn write(entries: &BTreeMap<PathBuf, Entry>, file: File) -> io::Result<()> {
    let mut archive = tar::Builder::new(GzEncoder::new(file, flate2::Compression::default()));
    for (path, entry) in entries {
        let (kind, mode, content) = match entry {
            Entry::Folder => (EntryType::Directory, 0o755, &[][..]),
            Entry::File(content) => (EntryType::Regular, 0o644, &content[..]),
            Entry::Link(_) => (EntryType::Symlink, 0o777, &[][..]),
        };
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(content.len() as u64);
        match entry {
            Entry::Link(target) => archive.append_link(&mut header, path, target)?,
            _ => archive.append_data(&mut header, path, content)?,
        }
    }
    archive.into_inner()?.finish()?.sync_all()
}
