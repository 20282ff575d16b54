//! A program is linked in every frame.

use super::evidence::{Evidence, timed};
use crate::model::Advice;
use crate::passes::steps::Step;

/// An app that loads links a few in each of its first frames.
const LOADING_FRAMES: u64 = 100;

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    let advise = |step: &Step| match *step {
        Step::Link(call) if evidence.inspection.last_frame_number > LOADING_FRAMES => {
            let advice = Advice {
                label: "programs".into(),
                problem: format!("{} is called in every frame.", call.name),
                fix: format!("Call {} once for each program, and keep it.", call.name),
                ..Advice::default()
            };
            Some(timed(call, advice))
        }
        _ => None,
    };
    evidence.steps().iter().filter_map(advise).collect()
}
