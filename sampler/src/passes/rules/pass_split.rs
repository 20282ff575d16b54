//! A flush, a fence or a second bind cuts one target's pass in two.

use super::evidence::Evidence;
use crate::model::Advice;
use crate::passes::rebuild::{End, Job};

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    evidence.splits().filter_map(|split| judge(split, evidence)).collect()
}

fn judge((first, second, bytes): (&Job, &Job, u64), evidence: &Evidence<'_>) -> Option<Advice> {
    let jobs = &evidence.rebuilt.jobs;
    let [start, end] = [first, second].map(|job| jobs.iter().position(|it| std::ptr::eq(it, job)));
    // Where a pass between them reads the first half, the split is the point.
    let between = &jobs[start? + 1..end?];
    let is_needed = between
        .iter()
        .any(|job| job.inputs.iter().chain(&job.continues).any(|it| Some(*it) == start));
    let (call, fix) = match first.end {
        _ if is_needed || first.was_copied => return None,
        End::Flush(call) if call.name.ends_with("MakeCurrent") => {
            (call.name, "Finish the target before changing context.".into())
        }
        End::Flush(call) => {
            (call.name, format!("Move {} behind the target's last draw, or drop it.", call.name))
        }
        End::Bind => (
            "glBindFramebuffer",
            "Draw the other targets first, and call glBindFramebuffer for this one once.".into(),
        ),
        End::LateClear => ("glClear", "Call glClear once, before the first draw.".into()),
        End::Swap | End::Needed | End::Wait(_) | End::Write(_) => return None,
    };
    let problem = format!("{call} cuts the pass in two, so it is stored and loaded again.");
    let advice = evidence.about(&second.target, problem, fix);
    Some(Advice { call: Some(call.into()), bytes_per_frame: bytes, ..advice })
}
