//! Names, files and lines for a capture's stacks, from unstripped builds with the same build id.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use addr2line::Loader;
use anyhow::{Context as _, Result, ensure};
use object::{Object as _, ObjectSymbol as _, ReadCache, SymbolKind};
use tilescope_sampler::model::{Batch, Function, Location, Module, Stack};
use tilescope_sampler::stacks::demangle;

use super::say;

/// Where distributions' packages of debug symbols put them.
const SYSTEM_FOLDER: &str = "/usr/lib/debug/.build-id";

struct Build {
    /// Each function's addresses and symbol.
    functions: Vec<(std::ops::Range<u64>, String)>,
    lines: Option<Loader>,
}

#[derive(Default)]
pub struct Symbols {
    paths_by_id: HashMap<String, Vec<PathBuf>>,
    file_names: HashSet<String>,
    builds: HashMap<Arc<Module>, Option<Build>>,
    named: HashMap<(Arc<Function>, u32), Location>,
}

fn with_object<T>(
    path: &Path,
    read: impl FnOnce(object::File<'_, &ReadCache<File>>) -> Option<T>,
) -> Option<T> {
    read(object::File::parse(&ReadCache::new(File::open(path).ok()?)).ok()?)
}

impl Build {
    /// A folder may hold a stripped copy beside the full one.
    fn open(paths: &[PathBuf]) -> Option<Self> {
        let each = paths.iter().filter_map(|path| {
            with_object(path, |file| {
                let functions =
                    file.symbols().filter(|it| it.kind() == SymbolKind::Text).filter_map(|it| {
                        Some((
                            it.address()..it.address().checked_add(it.size())?,
                            it.name().ok()?.to_owned(),
                        ))
                    });
                Some((file.has_debug_symbols(), Vec::from_iter(functions), path))
            })
        });
        let (_, functions, path) =
            each.max_by_key(|(has_lines, functions, _)| (*has_lines, functions.len()))?;
        Some(Self { functions, lines: Loader::new(path).ok() })
    }

    fn locate(&self, stored: &Location) -> Location {
        let address = stored.function.offset.wrapping_add(stored.offset.into());
        let mut location = Location { source: self.source_of(address), ..stored.clone() };
        if stored.function.name.is_empty()
            && let Some((addresses, symbol)) =
                self.functions.iter().find(|it| it.0.contains(&address))
        {
            let module = Arc::clone(&stored.function.module);
            location.function =
                Arc::new(Function { module, offset: addresses.start, name: demangle(symbol) });
            location.offset = (address - addresses.start) as u32;
        }
        location
    }

    /// The line in the function itself, and not in one that was inlined into it.
    fn source_of(&self, address: u64) -> Option<Arc<str>> {
        let mut frames = self.lines.as_ref()?.find_frames(address).ok()?;
        let outermost = std::iter::from_fn(|| frames.next().ok()?).last()?.location?;
        Some(format!("{}:{}", outermost.file?, outermost.line?).into())
    }
}

impl Symbols {
    pub fn find(folders: &[PathBuf]) -> Result<Self> {
        let mut symbols = Self::default();
        for folder in folders {
            let count = symbols.file_names.len();
            folder
                .metadata()
                .with_context(|| format!("cannot read the symbols in {}", folder.display()))?;
            let files = walkdir::WalkDir::new(folder).follow_links(true).into_iter().flatten();
            files.filter(|it| it.file_type().is_file()).for_each(|it| symbols.add(it.path()));
            ensure!(
                symbols.file_names.len() > count || count > 0,
                "{} holds no program or library with a build id; link with -Wl,--build-id",
                folder.display()
            );
        }
        Ok(symbols)
    }

    fn add(&mut self, path: &Path) {
        let hex = |id: &[u8]| id.iter().map(|byte| format!("{byte:02x}")).collect();
        if let Some(id) = with_object(path, |file| file.build_id().ok()?.map(hex)) {
            self.paths_by_id.entry(id).or_default().push(path.into());
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            self.file_names.insert(name.trim_end_matches(".debug").into());
        }
    }

    pub fn apply(&mut self, batch: &mut Batch) {
        for sample in &mut batch.thread_samples {
            for stack in [&mut sample.stack, &mut sample.waiting_stack] {
                *stack = Stack::from_iter(stack.iter().map(|stored| self.locate(stored)));
            }
        }
    }

    fn locate(&mut self, stored: &Location) -> Location {
        let Self { paths_by_id, file_names, builds, named } = self;
        let module = &stored.function.module;
        let build = builds.entry(Arc::clone(module)).or_insert_with(|| {
            let id =
                Some(&module.build_id).filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit()));
            let installed = id.and_then(|id| id.split_at_checked(2)).map(|(first, rest)| {
                PathBuf::from(format!("{SYSTEM_FOLDER}/{first}/{rest}.debug"))
            });
            let own = paths_by_id.get(&module.build_id);
            if own.is_none() && file_names.contains(module.file_name()) {
                say(format_args!(
                    "the symbols of {} are from another build, and are not used",
                    module.file_name()
                ));
            }
            Build::open(own.map_or(installed.as_slice(), |paths| paths))
        });
        let Some(build) = build else { return stored.clone() };
        let key = (Arc::clone(&stored.function), stored.offset);
        named.entry(key).or_insert_with(|| build.locate(stored)).clone()
    }
}
