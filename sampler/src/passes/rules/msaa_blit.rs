//! Samples are stored and then resolved by a blit, where the GPU could resolve them in its tiles.

use super::evidence::Evidence;
use crate::model::Advice;
use crate::passes::steps::{Planes, Target};

pub fn find(evidence: &Evidence<'_>) -> Vec<Advice> {
    let resolves = evidence.jobs().filter_map(|job| job.resolves.as_ref());
    resolves.filter_map(|(call, from)| judge(call.name, from, evidence)).collect()
}

fn judge(call: &str, from: &Target, evidence: &Evidence<'_>) -> Option<Advice> {
    // The extension has one colour buffer, and a shader may read the samples of a texture.
    let [only] = Vec::from_iter(from.attached(Planes::COLORS))[..] else { return None };
    if !evidence.inspection.has_multisampled_textures || from.framebuffer == 0 || only.is_texture {
        return None;
    }
    let problem = "Every sample is stored, and read again by the blit that resolves them.";
    let fix = "Draw to a texture that is attached with glFramebufferTexture2DMultisampleEXT.";
    let advice = evidence.about(from, problem.into(), fix.into());
    Some(Advice {
        call: Some(call.into()),
        bytes_per_frame: only.bytes.saturating_mul(2),
        ..advice
    })
}
