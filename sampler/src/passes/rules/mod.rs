//! The advice. A rule is one file, and judges one frame. A false alarm is worse than a miss.

mod busy_write;
mod depth_stored;
mod evidence;
mod link_in_frame;
mod msaa_blit;
mod no_clear;
mod pass_split;
mod stall;

use evidence::Evidence;

use super::rebuild::{Job, Rebuilt};
use super::steps::Inspection;
use super::tiler::Tiler;
use crate::model::Advice;

const MAX_ADVICE: usize = 32;

type Rule = fn(&Evidence<'_>) -> Vec<Advice>;

/// Each with its name, and whether it holds only for a GPU that renders by tiles.
const RULES: [(&str, Rule, bool); 7] = [
    ("no-clear", no_clear::find, true),
    ("depth-stored", depth_stored::find, true),
    ("pass-split", pass_split::find, true),
    ("msaa-blit", msaa_blit::find, true),
    ("stall", stall::find, false),
    ("busy-write", busy_write::find, false),
    ("link-in-frame", link_in_frame::find, false),
];

pub fn rule_names() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|(name, ..)| *name)
}

/// What holds in every frame that can be judged, the dearest first.
pub fn advise(
    inspection: &Inspection,
    rebuilt: &Rebuilt,
    tiler: Tiler,
    label: &dyn Fn(&Job) -> String,
) -> Vec<Advice> {
    let judge = |frame| of_frame(&Evidence { inspection, rebuilt, tiler, frame, label });
    let frames = Vec::from_iter((1..inspection.frames.len().saturating_sub(1)).map(judge));
    // The cheapest frame's figures, so that one slow call is not taken for the rule.
    let in_all = |advice: &Advice| {
        let same = frames.iter().map(|all| all.iter().find(|it| it.is_about_the_same(advice)));
        let same = same.collect::<Option<Vec<_>>>()?;
        same.into_iter().min_by(|a, b| a.weight().total_cmp(&b.weight())).cloned()
    };
    let mut advice = Vec::from_iter(frames.iter().take(1).flatten().filter_map(in_all));
    advice.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
    advice.truncate(MAX_ADVICE);
    advice
}

fn of_frame(evidence: &Evidence<'_>) -> Vec<Advice> {
    let mut all: Vec<Advice> = Vec::new();
    for (rule, find, _) in RULES.iter().filter(|it| !it.2 || evidence.tiler != Tiler::None) {
        for advice in find(evidence) {
            let advice = Advice { rule: (*rule).into(), ..advice };
            let Some(same) = all.iter_mut().find(|it| it.is_about_the_same(&advice)) else {
                all.push(advice);
                continue;
            };
            same.bytes_per_frame = same.bytes_per_frame.saturating_add(advice.bytes_per_frame);
            same.ms_per_frame = same.ms_per_frame.zip(advice.ms_per_frame).map(|(a, b)| a + b);
        }
    }
    all
}
