//! A texture or a buffer is written while a draw of an unfinished pass uses it.
//!
//! A write between frames may find the GPU busy too, but calls do not show whether it does.

use super::evidence::{Evidence, timed};
use crate::model::Advice;
use crate::passes::rebuild::{Conflict, End};
use crate::passes::steps::Step;

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    let conflicts = evidence.rebuilt.conflicts.iter().filter(|it| it.frame == evidence.frame);
    conflicts.filter_map(|conflict| judge(conflict, evidence)).collect()
}

fn judge(Conflict { step, target, .. }: &Conflict, evidence: &Evidence<'_>) -> Option<Advice> {
    let (call, what, object_bytes, fix) = match *step {
        Step::WriteTexture { call, object_bytes, .. } => {
            let fix =
                format!("Call {} before the pass's first draw, or on a second texture.", call.name);
            (call, "texture", object_bytes, fix)
        }
        Step::WriteBuffer { call, object_bytes, .. } => {
            let fix = "Call glBufferData(target, size, NULL, GL_STREAM_DRAW) first, \
                       or write all of the frame's data before its first draw.";
            (call, "buffer", object_bytes, fix.into())
        }
        _ => return None,
    };
    let split_bytes = evidence.split_bytes(End::Write(call));
    if split_bytes == 0 && appends(step, evidence.steps()) {
        return None;
    }
    let problem = format!(
        "{} writes a {what} that an earlier draw of the pass uses, so the driver {}.",
        call.name,
        if split_bytes > 0 { "ends the pass there" } else { "waits, or copies it" },
    );
    let bytes_per_frame = if split_bytes > 0 { split_bytes } else { object_bytes };
    Some(Advice { bytes_per_frame, ..timed(call, evidence.about(target, problem, fix)) })
}

/// Whether it goes on behind the frame's earlier writes, into a range that no draw has used.
fn appends(write: &Step, steps: &[Step]) -> bool {
    let Step::WriteBuffer { buffer, offset, .. } = *write else { return false };
    let mut earlier = steps.iter().take_while(|step| *step != write);
    let reaches_it = |step: &Step| {
        matches!(*step, Step::WriteBuffer { buffer: other, offset: start, bytes, .. }
            if other == buffer && start.saturating_add(bytes) > offset)
    };
    offset > 0 && !earlier.any(reaches_it)
}
