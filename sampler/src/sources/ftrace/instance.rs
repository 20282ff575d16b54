//! A private trace instance, which leaves the machine's own trace alone.

use std::fs::File;
use std::io::{self, ErrorKind, Write as _};
use std::os::unix::fs::OpenOptionsExt as _;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::super::Context;
use crate::os::Descriptor;

const MOUNTS: [&str; 2] = ["sys/kernel/tracing", "sys/kernel/debug/tracing"];
const PREFIX: &str = "tilescope-";
const BUFFER_KB_PER_CPU: &str = "1024";
/// A kernel has only some of these. v3d, lima and amdgpu are traced through the scheduler.
const JOB_EVENTS: &[&str] = &[
    "gpu_scheduler/drm_sched_job",
    "gpu_scheduler/drm_run_job",
    "gpu_scheduler/drm_sched_process_job",
    "gpu_scheduler/drm_sched_job_queue",
    "gpu_scheduler/drm_sched_job_run",
    "gpu_scheduler/drm_sched_job_done",
    "vc4/vc4_submit_cl_ioctl",
    "vc4/vc4_submit_cl",
    "vc4/vc4_bcl_end_irq",
    "vc4/vc4_rcl_end_irq",
    "drm_msm_gpu/msm_gpu_submit",
    "drm_msm_gpu/msm_gpu_submit_flush",
    "drm_msm_gpu/msm_gpu_submit_retired",
    "rogue/rogue_job_enqueue",
    "rogue/rogue_sched_switch",
    "rogue/rogue_events_lost",
];
const FENCE_EVENT: &str = "dma_fence/dma_fence_signaled";
/// It tells the stage of a job on panfrost while the job still runs.
const STAGE_EVENT: &str = "dma_fence/dma_fence_init";

static INSTANCE_COUNT: AtomicU32 = AtomicU32::new(0);

/// Why there is no trace, and what to do about it.
pub(super) type Failure = (String, &'static str);

/// Removes the instance when dropped.
struct Folder(PathBuf);

impl Drop for Folder {
    fn drop(&mut self) {
        // Another process may hold the files open, which keeps the folder but must not keep tracing.
        let _ = self.set("events/enable", "0");
        let _ = std::fs::remove_dir(&self.0);
    }
}

impl Folder {
    fn open(&self, file: &str) -> io::Result<File> {
        File::options().write(true).truncate(true).open(self.0.join(file))
    }

    fn set(&self, file: &str, value: &str) -> io::Result<()> {
        self.open(file)?.write_all(value.as_bytes())
    }
}

/// The kernel refuses to remove an instance with open files, so the folder is dropped last.
pub(super) struct Instance {
    pub pipe: Descriptor,
    /// When this closes, even by a crash, the kernel stops the trace and frees its buffer.
    _free_buffer: Option<Descriptor>,
    /// The groups of events that are on.
    pub systems: Vec<&'static str>,
    _folder: Folder,
}

fn failure(what: &str, path: &Path, error: &io::Error) -> Failure {
    let remedy = match error.kind() {
        ErrorKind::PermissionDenied => "run as root",
        ErrorKind::ReadOnlyFilesystem => "mount tracefs for writing",
        _ => "",
    };
    (format!("cannot {what} {}: {error}", path.display()), remedy)
}

/// Removes what processes that were killed have left.
fn sweep(context: &Context, instances: &Path) {
    for name in context.entries(instances) {
        let pid =
            name.strip_prefix(PREFIX).and_then(|it| it.split('-').next()?.parse::<u32>().ok());
        if pid.is_some_and(|pid| !context.root.join(format!("proc/{pid}")).exists()) {
            let _ = std::fs::remove_dir(context.root.join(instances).join(name));
        }
    }
}

impl Instance {
    pub fn create(context: &Context) -> Result<Self, Failure> {
        // A folder that may not be entered could be it, and trying gives the better message.
        let could_be = |path: &PathBuf| !matches!(context.root.join(path).try_exists(), Ok(false));
        let instances =
            MOUNTS.iter().map(|mount| Path::new(mount).join("instances")).find(could_be);
        let remedy = "sudo mount -t tracefs none /sys/kernel/tracing";
        let instances = instances.ok_or(("tracefs is not mounted".to_owned(), remedy))?;
        sweep(context, &instances);

        let pid = context.own_pid.unwrap_or_else(std::process::id);
        let name = format!("{PREFIX}{pid}-{}", INSTANCE_COUNT.fetch_add(1, Relaxed));
        let path = context.root.join(instances).join(name);
        // After a reboot or in a container, a killed process can have had our pid.
        match std::fs::create_dir(&path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(failure("create", &path, &error))
            }
            _ => Self::start(Folder(path)),
        }
    }

    fn start(folder: Folder) -> Result<Self, Failure> {
        let path = folder.0.join("trace_pipe");
        let pipe = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(&path);
        let pipe = pipe.map(Descriptor::new).map_err(|error| failure("open", &path, &error))?;
        let require = |file: &str, value| {
            folder.set(file, value).map_err(|error| failure("write", &folder.0.join(file), &error))
        };
        // Until every event is on, a job could begin in the trace and end outside it.
        require("tracing_on", "0")?;
        require("trace_clock", "mono")?;
        require("buffer_size_kb", BUFFER_KB_PER_CPU)?;
        // Without these, owners come from /proc, and a crash leaves the trace for the next sweep.
        let _ = folder.set("options/record-tgid", "1");
        let _ = folder.set("options/disable_on_free", "1");
        // Older events name a job by its address, which cannot be hashed in a board's first minute.
        let _ = folder.set("options/hash-ptr", "0");
        let free_buffer = folder.open("free_buffer").map(Descriptor::new).ok();

        let enable = |event: &&&str| folder.set(&format!("events/{event}/enable"), "1").is_ok();
        let mut systems =
            Vec::from_iter(JOB_EVENTS.iter().filter(enable).filter_map(|it| it.split('/').next()));
        systems.dedup();
        if systems.is_empty() {
            let remedy = "load the GPU's driver, in a kernel that was built with tracepoints";
            return Err(("the kernel has no trace events of a known GPU driver".into(), remedy));
        }
        systems.extend(enable(&&FENCE_EVENT).then_some("dma_fence"));
        if folder.set(&format!("events/{STAGE_EVENT}/filter"), "driver == \"panfrost\"").is_ok() {
            enable(&&STAGE_EVENT);
        }
        require("tracing_on", "1")?;
        Ok(Self { pipe, _free_buffer: free_buffer, systems, _folder: folder })
    }
}
