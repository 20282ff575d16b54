//! What a rule sees of one frame, and the words that rules share.

use crate::clock::to_ms;
use crate::model::Advice;
use crate::passes::rebuild::{End, Job, Rebuilt};
use crate::passes::steps::{Inspection, Planes, Step, Target, Timed};
use crate::passes::tiler::Tiler;

pub struct Evidence<'a> {
    pub inspection: &'a Inspection,
    pub rebuilt: &'a Rebuilt,
    pub tiler: Tiler,
    pub frame: usize,
    pub label: &'a dyn Fn(&Job) -> String,
}

impl Evidence<'_> {
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.rebuilt.jobs.iter().filter(|job| job.frame == self.frame)
    }

    pub fn steps(&self) -> &[Step] {
        &self.inspection.frames[self.frame]
    }

    /// Each pass that was cut in two, as its halves and what that adds in loads and stores.
    pub fn splits(&self) -> impl Iterator<Item = (&Job, &Job, u64)> {
        self.jobs().filter_map(|second| {
            let first = second.first_half(&self.rebuilt.jobs)?;
            let again = first.stores & second.loads;
            Some((first, second, second.target.bytes(again).saturating_mul(2)))
        })
    }

    pub fn split_bytes(&self, end: End) -> u64 {
        let splits = self.splits().filter(|it| it.0.end == end && self.tiler != Tiler::None);
        splits.fold(0, |all, it| all.saturating_add(it.2))
    }

    pub fn about(&self, target: &Target, problem: String, fix: String) -> Advice {
        let job = self.jobs().find(|job| job.target.is_same(target));
        let label = job.map_or_else(|| target.description(), self.label);
        Advice { framebuffer: target.framebuffer, label, problem, fix, ..Advice::default() }
    }

    /// The call that invalidates some of a target's depth and stencil.
    pub fn invalidation(&self, planes: Planes) -> String {
        let points =
            [(Planes::DEPTH, "GL_DEPTH_ATTACHMENT"), (Planes::STENCIL, "GL_STENCIL_ATTACHMENT")];
        let points = Vec::from_iter(points.iter().filter(|it| planes.meets(it.0)).map(|it| it.1));
        let name = if self.inspection.is_es_2 {
            "glDiscardFramebufferEXT"
        } else {
            "glInvalidateFramebuffer"
        };
        format!("{name}(GL_FRAMEBUFFER, {}, {{{}}})", points.len(), points.join(", "))
    }
}

/// Advice whose cost is the time inside a call.
pub fn timed(call: Timed, advice: Advice) -> Advice {
    Advice { call: Some(call.name.into()), ms_per_frame: Some(to_ms(call.duration_ns)), ..advice }
}
