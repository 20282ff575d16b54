//! A read-back or a wait keeps the CPU until the GPU has done this frame's work.

use super::evidence::{Evidence, timed};
use crate::model::Advice;
use crate::passes::rebuild::End;
use crate::passes::steps::{Step, Target};

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    let (steps, presented) = (evidence.steps(), evidence.inspection.presented);
    let is_drawing = |step: &Step| matches!(step, Step::Draw(_) | Step::Blit { .. });
    let first = steps.iter().position(is_drawing).unwrap_or(0);
    let last = steps.iter().rposition(is_drawing).unwrap_or(0);
    let advise = |call, target: &Target, problem, fix| Advice {
        bytes_per_frame: evidence.split_bytes(End::Wait(call)),
        ..timed(call, evidence.about(target, problem, fix))
    };
    let (mut found, mut drawn) = (Vec::new(), None);
    for (index, step) in steps.iter().enumerate() {
        // Apps wait at a frame's edge on purpose: for latency, or as they have no display.
        let is_inside = first < index && index < last;
        match step {
            Step::Turn { target, .. } => drawn = Some(target),
            Step::ReadBack { is_whole: true, .. } if presented.is_offscreen && !is_inside => {}
            Step::ReadBack { call, from, is_blocking: true, .. } => {
                let problem = format!("{} waits for the GPU to finish the target.", call.name);
                let fix = "Read into a GL_PIXEL_PACK_BUFFER, and map that two frames later.";
                found.push(advise(*call, from, problem, fix.into()));
            }
            Step::Wait(call) if is_inside || call.name.contains("Map") => {
                let problem = format!("{} waits for work of the same frame.", call.name);
                let fix = match call.name {
                    "glFinish" => "Drop glFinish: GL keeps draws in order by itself.".into(),
                    name => format!("Keep a ring of three, and call {name} on the oldest."),
                };
                found.extend(drawn.map(|target| advise(*call, target, problem, fix)));
            }
            _ => {}
        }
    }
    found
}
