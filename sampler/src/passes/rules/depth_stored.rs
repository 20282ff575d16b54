//! Depth or stencil is stored, and replaced before anything uses it.

use super::evidence::Evidence;
use crate::model::Advice;
use crate::passes::rebuild::{End, Job};
use crate::passes::steps::{Attachment, Planes, planes_of};

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    evidence.jobs().filter_map(|job| judge(job, evidence)).collect()
}

fn judge(job: &Job, evidence: &Evidence<'_>) -> Option<Advice> {
    let is_first_half = evidence.splits().any(|(first, ..)| std::ptr::eq(first, job));
    // The swap drops the window's. A pass of depth alone is there to be read some time.
    if job.target.framebuffer == 0 || is_first_half || !job.written.meets(Planes::COLORS) {
        return None;
    }
    let can_be_dropped = |it: &&Attachment| {
        let is_half = it.is_packed && it.planes != Planes::DEPTH_STENCIL;
        !it.is_shared && !(evidence.tiler.is_mesa() && (it.has_mipmaps_or_layers || is_half))
    };
    let wasted = job.target.attached(job.stores & job.wasted & Planes::DEPTH_STENCIL);
    let planes = planes_of(wasted.filter(can_be_dropped));
    if planes == Planes::NONE {
        return None;
    }
    let mut problem = format!("The pass stores its {}, which nothing reads.", planes.name());
    if job.asked_to_drop.meets(planes) {
        problem += " An invalidate of half of a packed format saves nothing.";
    }
    let before = match job.end {
        End::Flush(call) | End::Wait(call) => call.name,
        _ => "the next bind or blit",
    };
    let fix =
        format!("Call {} after its last draw, before {before}.", evidence.invalidation(planes));
    Some(Advice {
        bytes_per_frame: job.target.bytes(planes),
        ..evidence.about(&job.target, problem, fix)
    })
}
