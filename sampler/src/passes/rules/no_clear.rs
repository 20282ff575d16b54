//! A pass loads old content that it does not need.
//!
//! Most passes with no clear draw over old pixels on purpose, so this needs a sign that one does not.

use super::evidence::Evidence;
use crate::model::Advice;
use crate::passes::rebuild::Job;
use crate::passes::steps::{Cover, Planes, planes_of};

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    let jobs = &evidence.rebuilt.jobs;
    let candidates = evidence.jobs().filter(|job| !is_ping_pong(job, jobs));
    candidates.filter_map(|job| judge(job, evidence)).collect()
}

/// Whether a pass on its target samples one that sampled that target.
fn is_ping_pong(job: &Job, jobs: &[Job]) -> bool {
    let reads =
        |reader: &Job, of: &Job| of.target.places().any(|it| reader.sampled.contains(&it.image));
    let alike = jobs.iter().filter(|it| it.target.is_same(&job.target));
    alike.flat_map(|it| &it.inputs).any(|input| reads(&jobs[*input], job))
}

fn judge(job: &Job, evidence: &Evidence<'_>) -> Option<Advice> {
    let jobs = &evidence.rebuilt.jobs;
    let this_frames = job.continues.iter().map(|it| &jobs[*it]).filter(|it| it.frame == job.frame);
    let this_frames = Vec::from_iter(this_frames.flat_map(|it| it.target.places()));
    let is_split = job.first_half(jobs).is_some();
    let colors = job.loads & Planes::COLORS;
    let has_old_color = job.target.attached(colors).all(|it| !this_frames.contains(&it.place));

    let sign = match job.first_cover {
        _ if is_split || colors == Planes::NONE => None,
        _ if job.invalidated_first.holds(colors) => {
            Some("This driver ignores an invalidate before the first draw.")
        }
        Some(Cover::Whole) => Some("Its first draw replaces every pixel."),
        Some(Cover::Part) if job.keeps_only_alpha && has_old_color => {
            Some("Its clear has alpha masked.")
        }
        Some(Cover::Opaque)
            if job.is_filled
                && (job.cleared.meets(Planes::DEPTH) || job.tested == Planes::NONE) =>
        {
            Some("Its opaque draws replace every pixel.")
        }
        _ => None,
    };
    // Planes that hold nothing of use: cleared, invalidated or never touched, but loaded all the same.
    let used = (job.written | job.tested) - job.cleared - job.invalidated_first;
    let is_needless =
        |planes: Planes| !used.meets(planes) && !is_used_elsewhere(job, planes - job.cleared, jobs);
    let depth = job.target.attached(job.loads & Planes::DEPTH_STENCIL).filter(|it| {
        let is_stale = sign.is_some()
            && job.first_cover == Some(Cover::Whole)
            && !this_frames.contains(&it.place);
        !is_split
            && !it.is_shared
            && (is_needless(it.planes) || is_stale && job.written.meets(it.planes))
    });
    let planes = planes_of(depth) | colors.when(sign.is_some());
    if planes == Planes::NONE {
        return None;
    }
    let sign = sign.unwrap_or(if job.cleared.meets(planes) {
        "Only one half of its packed depth and stencil is cleared."
    } else {
        "This driver ignores an invalidate before the first draw."
    });
    let bits = [
        (Planes::COLORS, "GL_COLOR_BUFFER_BIT"),
        (Planes::DEPTH, "GL_DEPTH_BUFFER_BIT"),
        (Planes::STENCIL, "GL_STENCIL_BUFFER_BIT"),
    ];
    let bits =
        Vec::from_iter(bits.iter().filter(|it| (planes | job.cleared).meets(it.0)).map(|it| it.1));
    let fix =
        format!("Begin the pass with glClear({}), with no mask or scissor.", bits.join(" | "));
    let advice = evidence.about(&job.target, format!("The pass loads old content. {sign}"), fix);
    Some(Advice { bytes_per_frame: job.target.bytes(planes), ..advice })
}

/// Whether any pass on the same image tests or writes `planes` with no clear of its own.
fn is_used_elsewhere(job: &Job, planes: Planes, jobs: &[Job]) -> bool {
    let shares = |other: &&Job| {
        job.target.attached(planes).any(|it| other.target.places().any(|place| place == it.place))
    };
    let needs =
        |other: &Job| (other.tested - other.cleared - other.invalidated_first).meets(planes);
    jobs.iter().filter(shares).any(needs)
}
