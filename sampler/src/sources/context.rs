use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, PoisonError};

use arc_swap::ArcSwap;

use crate::android;
use crate::model::Text;
use crate::os::Glance;
use crate::settings::{Config, Setting};

/// No kernel file of interest is longer. The rest of one that is, is left unread.
const MAX_FILE_BYTES: usize = 256 << 10;
const MAX_REFUSED: usize = 1024;
const REFUSED_BY_ANDROID: &str = "Android's SELinux rules keep it from apps";

/// What the sampler has learnt that sources need.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Watch {
    /// Processes that some GPU source has lately reported.
    pub gpu_pids: BTreeSet<u32>,
    /// The thread that presents the busiest surface.
    pub render_tid: Option<u32>,
    /// Whether the app's GL context is llvmpipe's.
    pub software_rendered: bool,
}

/// Learns of everything under the root that a source looks at.
pub trait Witness: std::fmt::Debug + Send + Sync {
    /// An error takes the place of the look. `is_opening` is false where only the name matters.
    fn before(&self, path: &Path, is_opening: bool) -> io::Result<()>;

    /// The result is the content of a file that was read, and otherwise empty.
    fn after(&self, path: &Path, is_opening: bool, result: Result<&[u8], &io::Error>);
}

/// What a source is told about its surroundings.
#[derive(Clone, Debug)]
pub struct Context {
    /// The folder that holds `proc` and `sys`.
    pub root: PathBuf,
    /// The app, as `proc` numbers it; `None` when a device is watched with no app.
    pub own_pid: Option<u32>,
    /// The settings at the start.
    pub(super) config: Arc<Config>,
    pub watch: Arc<ArcSwap<Watch>>,
    /// The CPU time that the app has spent inside llvmpipe's draw calls so far.
    pub(super) tiler_ns: Arc<AtomicU64>,
    pub witness: Option<Arc<dyn Witness>>,
    /// On Android, each path that was refused, and whether it was to be opened.
    refused: Arc<Mutex<BTreeSet<(PathBuf, bool)>>>,
}

impl Context {
    pub fn new(settings: &[Setting], in_app: bool) -> Self {
        let config = Arc::new(Config::with(settings));
        let root = config.root.clone();
        // In a container that mounts the host's `proc`, our own idea of our pid is another one.
        let listed_pid = || root.join("proc/self").read_link().ok()?.to_str()?.parse().ok();
        let own_pid = in_app.then(|| listed_pid().unwrap_or_else(std::process::id));
        let (watch, tiler_ns, refused) = Default::default();
        Self { root, own_pid, config, watch, tiler_ns, witness: None, refused }
    }

    /// Every look under the root goes through here. `act` gets the whole path.
    pub(super) fn look(
        &self,
        path: &Path,
        is_opening: bool,
        act: &mut dyn FnMut(&Path) -> io::Result<Vec<u8>>,
    ) -> io::Result<Vec<u8>> {
        let mut look = || {
            let Some(witness) = &self.witness else { return act(&self.root.join(path)) };
            let result = witness.before(path, is_opening).and_then(|()| act(&self.root.join(path)));
            witness.after(path, is_opening, result.as_deref());
            result
        };
        if !android::is_android() {
            return look();
        }
        // SELinux logs each refusal, and its rules do not change while an app runs.
        let refused = || self.refused.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (path.to_owned(), is_opening);
        if !refused().contains(&key) {
            match look() {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                other => return other,
            }
            let mut refused = refused();
            if refused.len() < MAX_REFUSED {
                refused.insert(key);
            }
        }
        Err(io::Error::new(io::ErrorKind::PermissionDenied, REFUSED_BY_ANDROID))
    }

    /// The text of a file under the root, or why it cannot be had.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<String, Text> {
        let path = path.as_ref();
        match self.look(path, true, &mut |path| Glance::open(path)?.read(MAX_FILE_BYTES)) {
            // A process's name can be any bytes.
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) => Err(format!("cannot read /{}: {error}", path.display()).into()),
        }
    }

    pub(super) fn number(&self, path: impl AsRef<Path>) -> Option<u64> {
        self.read(path).ok()?.trim().parse().ok()
    }

    fn about<T>(&self, path: &Path, ask: fn(&Path) -> io::Result<T>) -> io::Result<T> {
        let mut answer = None;
        self.look(path, false, &mut |path| {
            answer = Some(ask(path)?);
            Ok(Vec::new())
        })?;
        answer.ok_or(io::ErrorKind::NotFound.into())
    }

    pub(super) fn status(&self, path: impl AsRef<Path>) -> Result<(), io::ErrorKind> {
        self.about(path.as_ref(), Path::metadata).map(drop).map_err(|error| error.kind())
    }

    pub(super) fn exists(&self, path: impl AsRef<Path>) -> bool {
        self.status(path).is_ok()
    }

    pub(super) fn link(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.about(path.as_ref(), Path::read_link).ok()
    }

    /// The whole path, with every link followed.
    pub(super) fn real(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        self.about(path.as_ref(), Path::canonicalize).ok()
    }

    /// Such as `[6, 12]`.
    pub(super) fn kernel_version(&self) -> Option<[u32; 2]> {
        let release = self.read("proc/sys/kernel/osrelease").ok()?;
        let mut numbers = release.split(|it: char| !it.is_ascii_digit()).map(str::parse);
        Some([numbers.next()?.ok()?, numbers.next()?.ok()?])
    }

    pub fn process_name(&self, pid: u32) -> Option<String> {
        Some(self.read(format!("proc/{pid}/comm")).ok()?.trim_end_matches('\n').to_owned())
    }

    /// The names in a folder under the root, sorted.
    pub fn entries(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let mut names = self.list(folder.as_ref(), |name| Some(name.to_owned()));
        names.sort();
        if let Some(witness) = &self.witness {
            names.iter().for_each(|it| witness.after(&folder.as_ref().join(it), false, Ok(&[])));
        }
        names
    }

    /// The entries of a folder under the root that are numbers, such as processes or threads.
    pub(crate) fn numbered_entries(&self, folder: impl AsRef<Path>) -> impl Iterator<Item = u32> {
        self.list(folder.as_ref(), |name| name.parse().ok()).into_iter()
    }

    fn list<T>(&self, folder: &Path, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let mut picked = Vec::new();
        let _ = self.look(folder, true, &mut |folder| {
            Glance::open(folder)?.list(|_, name| {
                picked.extend(name.to_str().ok().and_then(&pick));
                true
            });
            Ok(Vec::new())
        });
        picked
    }

    /// Whether `proc` numbers processes as the kernel and its drivers do. In a container that has
    /// its own, the app's number there is some other process's.
    pub(super) fn has_kernel_pids(&self) -> bool {
        const FIRST_NAMESPACE: &str = "pid:[4026531836]";
        let namespace = self.link("proc/self/ns/pid");
        // It lists our number in each namespace from that of `proc` down to our own.
        let status = self.read("proc/self/status").unwrap_or_default();
        let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        numbers.is_none_or(|numbers| numbers.split_whitespace().count() > 1)
            || namespace.is_none_or(|name| name == Path::new(FIRST_NAMESPACE))
    }
}
