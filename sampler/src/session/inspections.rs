//! Takes inspections from the render threads, and publishes what they show.

use std::sync::LazyLock;

use crossbeam_channel::{Receiver, Sender};

use crate::builder::BatchBuilder;
use crate::clock;
use crate::model::Definition;
use crate::passes::{self, Inspection};

/// Apart from the commands, so that one neither wakes the sampler nor lets many pile up.
static WAITING: LazyLock<(Sender<Inspection>, Receiver<Inspection>)> =
    LazyLock::new(|| crossbeam_channel::bounded(8));

/// Never waits. One that finds no room is dropped, as another will follow.
pub fn submit_inspection(inspection: Inspection) {
    let _ = WAITING.0.try_send(inspection);
}

/// Call it before the rings are drained, which brings the blocks that these refer to.
pub(super) fn take() -> Vec<Inspection> {
    WAITING.1.try_iter().collect()
}

/// Only those of `surface` count, so that the passes do not flip between two windows'.
pub(super) fn publish(
    inspections: Vec<Inspection>,
    surface: Option<u32>,
    builder: &mut BatchBuilder,
) {
    for inspection in inspections.into_iter().filter(|it| surface.is_none_or(|id| id == it.surface))
    {
        let review = passes::review(inspection, clock::now_ns(), &|note| builder.noted_block(note));
        builder.define(Definition::Review(review.into()));
    }
}
