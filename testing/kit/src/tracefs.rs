//! What the kernel puts in a new trace instance, for a [`Tree`].

use crate::Tree;

const FILES: [&str; 11] = [
    "trace_pipe",
    "trace_clock",
    "tracing_on",
    "buffer_size_kb",
    "free_buffer",
    "options/record-tgid",
    "options/disable_on_free",
    "events/enable",
    "events/gpu_scheduler/drm_sched_job/enable",
    "events/dma_fence/dma_fence_signaled/enable",
    "events/sched/sched_switch/enable",
];

impl Tree {
    /// The first instance that a process will create. Returns its path.
    pub fn trace_instance(&self, pid: u32) -> std::path::PathBuf {
        let folder = self.path().join(format!("sys/kernel/tracing/instances/tilescope-{pid}-0"));
        FILES.iter().for_each(|file| self.write(folder.join(file), ""));
        folder
    }

    /// Takes the files out of an instance, since only tracefs removes a folder that has any.
    pub fn let_instance_be_removed(&self, instance: &std::path::Path) {
        std::fs::remove_dir_all(instance).unwrap();
        std::fs::create_dir(instance).unwrap();
    }
}
