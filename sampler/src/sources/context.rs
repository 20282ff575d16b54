use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use arc_swap::ArcSwap;

use crate::model::Text;
use crate::os::Glance;
use crate::settings::{Config, Setting};
use crate::sorting;

/// No kernel file of interest is longer. The rest of one that is, is left unread.
const MAX_FILE_BYTES: usize = 256 << 10;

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

/// What a source is told about its surroundings.
#[derive(Clone, Debug)]
pub struct Context {
    /// The folder that holds `proc` and `sys`.
    pub root: PathBuf,
    /// The app, as `proc` numbers it; `None` when a device is watched with no app.
    pub own_pid: Option<u32>,
    /// The settings at the start.
    pub(super) config: Arc<Config>,
    pub(super) watch: Arc<ArcSwap<Watch>>,
    /// The CPU time that the app has spent inside llvmpipe's draw calls so far.
    pub(super) tiler_ns: Arc<AtomicU64>,
}

impl Context {
    pub fn new(settings: &[Setting], in_app: bool) -> Self {
        let config = Arc::new(Config::with(settings));
        let root = config.root.clone();
        // In a container that mounts the host's `proc`, our own idea of our pid is another one.
        let listed_pid = || root.join("proc/self").read_link().ok()?.to_str()?.parse().ok();
        let own_pid = in_app.then(|| listed_pid().unwrap_or_else(std::process::id));
        Self { root, own_pid, config, watch: Arc::default(), tiler_ns: Arc::default() }
    }

    /// The text of a file under the root, or why it cannot be had.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<String, Text> {
        let path = self.root.join(path);
        match Glance::open(&path).map_err(Into::into).and_then(|it| it.read(MAX_FILE_BYTES)) {
            // A process's name can be any bytes.
            Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
            Err(error) => Err(format!("cannot read {}: {error}", path.display()).into()),
        }
    }

    pub fn process_name(&self, pid: u32) -> Option<String> {
        Some(self.read(format!("proc/{pid}/comm")).ok()?.trim_end_matches('\n').to_owned())
    }

    /// The names in a folder under the root, sorted.
    pub fn entries(&self, folder: impl AsRef<Path>) -> Vec<String> {
        let mut names = self.list(folder.as_ref(), |name| Some(name.to_owned()));
        sorting::sort_by(&mut names, Ord::cmp);
        names
    }

    /// The entries of a folder under the root that are numbers, such as processes or threads.
    pub(crate) fn numbered_entries(&self, folder: impl AsRef<Path>) -> impl Iterator<Item = u32> {
        self.list(folder.as_ref(), |name| name.parse().ok()).into_iter()
    }

    fn list<T>(&self, folder: &Path, pick: impl Fn(&str) -> Option<T>) -> Vec<T> {
        let mut picked = Vec::new();
        if let Ok(folder) = Glance::open(&self.root.join(folder)) {
            folder.list(|_, name| {
                picked.extend(name.to_str().ok().and_then(&pick));
                true
            });
        }
        picked
    }

    /// Whether `proc` numbers processes as the kernel and its drivers do. In a container that has
    /// its own, the app's number there is some other process's.
    pub(super) fn has_kernel_pids(&self) -> bool {
        const FIRST_NAMESPACE: &str = "pid:[4026531836]";
        let namespace = self.root.join("proc/self/ns/pid").read_link();
        // It lists our number in each namespace from that of `proc` down to our own.
        let status = self.read("proc/self/status").unwrap_or_default();
        let numbers = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        numbers.is_none_or(|numbers| numbers.split_whitespace().count() > 1)
            || !namespace.is_ok_and(|name| name != Path::new(FIRST_NAMESPACE))
    }
}
