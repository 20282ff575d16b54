//! An inspection's steps in; passes and advice out. Nothing here touches GL.

mod lasting;
mod rebuild;
mod rules;
mod steps;
mod tiler;

pub use lasting::{Harm, Lasting, lasting_images};
use rebuild::{End, Job, Rebuilt, rebuild};
pub use rules::rule_names;
pub use steps::{
    Attachment, Cover, Draws, Inspection, ObjectId, Place, Planes, Presented, Step, Target, Timed,
};
use tiler::Tiler;

use crate::model::{Pass, Review, Traffic};

/// The first frame only shows what the next starts with, and the last what becomes of the one before.
pub const INSPECTED_FRAMES: usize = 5;
const MAX_PASSES: usize = 128;

/// `block_of` gives the timing block that was open at a [`Step::Turn`].
pub fn review(
    inspection: Inspection,
    time_ns: u64,
    block_of: &dyn Fn(u32) -> Option<String>,
) -> Review {
    let tiler = Tiler::of(&inspection.renderer);
    let rebuilt = rebuild(&inspection.frames, tiler);
    let label = |job: &Job| {
        (Some(job.target.label.clone()).filter(|label| !label.is_empty()))
            .or_else(|| job.group.as_deref().map(String::from))
            .or_else(|| block_of(job.note))
            .unwrap_or_else(|| job.target.description())
    };
    let has_statistics = inspection.programs.iter().any(|it| !it.statistics.is_empty());
    let last = inspection.last_frame_number;
    Review {
        time_ns,
        frames: [(last + 1).saturating_sub(inspection.frames.len() as u64), last],
        basis: tiler.basis().into(),
        passes: usual_passes(&rebuilt, inspection.frames.len(), tiler, &label),
        advice: rules::advise(&inspection, &rebuilt, tiler, &label),
        no_statistics: (!has_statistics).then(|| tiler::no_statistics(&inspection.renderer).into()),
        driver_warnings: inspection.driver_warnings,
        memory: inspection.memory,
        programs: inspection.programs,
    }
}

fn usual_passes(
    Rebuilt { jobs, .. }: &Rebuilt,
    frames: usize,
    tiler: Tiler,
    label: &dyn Fn(&Job) -> String,
) -> Vec<Pass> {
    let of = |frame: usize| jobs.iter().filter(move |job| job.frame == frame);
    let shape = |frame| of(frame).map(|job| (job.target.size_px, job.loads, job.stores));
    let alike = |frame: &usize| (1..frames).filter(|it| shape(*it).eq(shape(*frame))).count();
    let usual = (1..frames).max_by_key(alike).unwrap_or(0);
    let first = jobs.iter().position(|job| job.frame == usual).unwrap_or(0);
    let pass = |job: &Job| {
        let traffic = |it: &Attachment| {
            let bytes = |moved: Planes| {
                it.bytes * u64::from(moved.meets(it.planes) && tiler != Tiler::None)
            };
            Traffic {
                point: it.planes.name(),
                format: it.format.to_string(),
                load_bytes: bytes(job.loads),
                store_bytes: bytes(job.stores),
            }
        };
        let attachments = Vec::from_iter(job.target.attachments.iter().map(traffic));
        let used = job.inputs.iter().chain(&job.continues);
        let inputs =
            std::collections::BTreeSet::from_iter(used.filter_map(|it| it.checked_sub(first)));
        let moved = attachments.iter().flat_map(|it| [it.load_bytes, it.store_bytes]);
        Pass {
            framebuffer: job.target.framebuffer,
            label: label(job),
            draws: job.draws,
            traffic_bytes: moved.fold(0, u64::saturating_add),
            vertices: job.vertices,
            size_px: job.target.size_px,
            attachments,
            inputs: inputs.into_iter().collect(),
            split_by: job.first_half(jobs).map(|it| match it.end {
                End::Flush(call) | End::Wait(call) | End::Write(call) => call.name.into(),
                End::LateClear => "glClear".into(),
                End::Bind | End::Needed | End::Swap => "glBindFramebuffer".into(),
            }),
        }
    };
    of(usual).take(MAX_PASSES).map(pass).collect()
}
