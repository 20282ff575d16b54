//! The DRM scheduler's events under their old and new names, and kernel fences.

use super::jobs::{Family, Jobs, Key, Ring};
use super::line::Line;
use super::owners::Owners;
use crate::clock::MILLISECOND_NS;
use crate::model::Engine::{self, Compute, Gpu, Renderer, Tiler, Transfer};
use crate::model::Table;

/// A ring's name, or with `*` its start; its driver; and its engine unless it does no GPU work.
const RINGS: &[(&str, &str, Option<Engine>)] = &[
    ("v3d_bin", "v3d", Some(Tiler)),
    ("v3d_render", "v3d", Some(Renderer)),
    ("v3d_csd", "v3d", Some(Compute)),
    ("v3d_tfu", "v3d", Some(Transfer)),
    ("v3d_cache_clean", "v3d", Some(Transfer)),
    ("v3d_cpu", "v3d", None),
    ("gp", "lima", Some(Tiler)),
    ("pp", "lima", Some(Renderer)),
    ("vertex-tiler", "panfrost", Some(Tiler)),
    ("fragment", "panfrost", Some(Renderer)),
    // These two serve every stage. The fence that ends a job tells which.
    ("pan_js", "panfrost", Some(Gpu)),
    ("pvr-queue", "powervr", Some(Gpu)),
    ("panthor-queue*", "panthor", Some(Gpu)),
    ("panthor-vm-bind", "panthor", None),
    ("ring*", "msm", Some(Gpu)),
    ("msm-vm-bind", "msm", None),
    ("gfx*", "amdgpu", Some(Gpu)),
    ("comp*", "amdgpu", Some(Compute)),
    ("sdma*", "amdgpu", Some(Transfer)),
    ("jpeg*", "amdgpu", None),
    ("uvd*", "amdgpu", None),
    ("vce*", "amdgpu", None),
    ("vcn*", "amdgpu", None),
    ("nouveau_sched", "nouveau", Some(Gpu)),
];

/// The timelines of hardware fences that name a stage.
const STAGES: &[(&str, Engine)] = &[
    ("panfrost-js-0", Renderer),
    ("panfrost-js-1", Tiler),
    ("geometry", Tiler),
    ("fragment", Renderer),
    ("compute", Compute),
    ("transfer", Transfer),
];

fn ring<'a>(name: &'a str, address: Option<&'a str>) -> Option<Ring<'a>> {
    let is_it = |pattern: &str| {
        pattern.strip_suffix('*').map_or(name == pattern, |it| name.starts_with(it))
    };
    let Some(&(pattern, driver, engine)) = RINGS.iter().find(|(pattern, ..)| is_it(pattern)) else {
        // etnaviv names a ring after its core, and keeps all cores in one device.
        return Some(match name.rsplit_once('.') {
            Some((_, "gpu" | "gpu3d")) => {
                Ring { driver: "etnaviv", address: None, name, engine: Gpu }
            }
            Some((_, "gpu2d")) => {
                Ring { driver: "etnaviv", address: None, name, engine: Engine::TwoD }
            }
            Some((_, "npu")) => return None,
            _ => Ring { driver: "unknown", address, name, engine: Gpu },
        });
    };
    Some(Ring { driver, address, name: pattern.trim_end_matches('*'), engine: engine? })
}

/// `CONTEXT:SEQNO` in new kernels, and an address in old ones.
fn fence_key(line: &Line<'_>) -> Option<Key> {
    let fence = line.field("fence")?;
    Some(match fence.split_once(':') {
        Some((context, seqno)) => (Family::Scheduler, context.parse().ok()?, seqno.parse().ok()?),
        None => (
            Family::Scheduler,
            u64::from_str_radix(fence.trim_start_matches("0x"), 16).ok()?,
            u64::MAX,
        ),
    })
}

fn stage_of(fence: &Line<'_>) -> Option<Engine> {
    let timeline = fence.field("timeline")?;
    STAGES.iter().find(|(name, _)| *name == timeline).map(|(_, stage)| *stage)
}

/// For drivers whose own events name a job by the fence that will end it.
fn driver_key(line: &Line<'_>) -> Option<Key> {
    Some((Family::Driver, line.number("context")?, line.number("seqno")?))
}

#[derive(Default)]
pub(super) struct Scheduler {
    /// For each CPU, the stage of the hardware fence that it has just signalled, and when.
    stages: std::collections::BTreeMap<u8, (Engine, u64)>,
    /// The job that each thread last gave to the hardware.
    handed_over: Table<u32, Key, 64>,
    /// The stage of the last job from each of the new events' fence contexts, which have one each.
    context_stages: Table<u64, Engine, 1024>,
}

impl Scheduler {
    pub fn take(&mut self, line: &Line<'_>, owners: &mut Owners, jobs: &mut Jobs) -> Option<()> {
        let (time_ns, cpu) = (line.time_ns, line.cpu as u8);
        let own_ring = || ring(line.field("ring")?, line.field("dev"));
        let driver_ring = || ring(line.field("pipe").or(line.field("timeline"))?, None);
        match line.event {
            "drm_sched_job" | "drm_sched_job_queue" => {
                jobs.queue(fence_key(line)?, own_ring()?, owners.of(line), time_ns);
            }
            "drm_run_job" | "drm_sched_job_run" => {
                let key = fence_key(line)?;
                let job = jobs.run(key, own_ring()?, time_ns)?;
                if let (Gpu, Some(stage)) = (job.engine, self.context_stages.get(&key.1)) {
                    job.engine = *stage;
                }
                self.handed_over.set(line.tid, &key);
            }
            "dma_fence_init" if line.field("driver")? == "panfrost" => {
                let job = jobs.get(*self.handed_over.get(&line.tid)?)?;
                job.engine = stage_of(line)?;
            }
            "drm_sched_process_job" | "drm_sched_job_done" => {
                let stage = self.stages.remove(&cpu).filter(|it| time_ns <= it.1 + MILLISECOND_NS);
                let key = fence_key(line)?;
                let job = jobs.get(key)?;
                if let (Gpu, Some((stage, _))) = (job.engine, stage) {
                    job.engine = stage;
                    if key.2 != u64::MAX {
                        self.context_stages.set(key.1, &stage);
                    }
                }
                jobs.finish(key, time_ns);
            }
            "lima_task_submit" | "amdgpu_cs_ioctl" => {
                jobs.queue(driver_key(line)?, driver_ring()?, owners.of(line), time_ns);
            }
            "lima_task_run" | "amdgpu_sched_run_job" => {
                jobs.run(driver_key(line)?, driver_ring()?, time_ns);
            }
            "dma_fence_signaled" => {
                let (driver, timeline) = (line.field("driver")?, line.field("timeline")?);
                let stage = stage_of(line);
                self.stages.extend(stage.map(|stage| (cpu, (stage, time_ns))));
                jobs.signal(driver, timeline, stage.unwrap_or(Gpu), time_ns);
                jobs.finish(driver_key(line)?, time_ns);
            }
            _ => return None,
        }
        Some(())
    }
}
