//! The sampler's side of an explanation: it starts the timed one, and publishes how each goes.

use std::time::Duration;

use crate::analysis::Analysis;
use crate::builder::BatchBuilder;
use crate::clock::{self, SECOND_NS};
use crate::explaining::{self, BUDGET_NS, Stage};
use crate::model::{Definition, Explanation, Status};
use crate::recording;

const NOT_HOOKED: &str = "The app's GL calls do not come through Tilescope: \
    inject it with `tilescope run`, or load GL through `timed_loader`.";
const NO_FRAMES: &str = "The app drew too few frames. Keep it drawing, and ask again.";
/// For the last frame's trial, and for its result to come.
const PATIENCE_NS: u64 = BUDGET_NS + 7 * SECOND_NS / 10;

#[derive(Default)]
pub(super) struct Explanations {
    /// The number of the one that is under way, and when it was first seen here.
    current: Option<(u32, u64)>,
    has_made_the_timed_one: bool,
}

impl Explanations {
    pub fn follow(
        &mut self,
        after: Option<Duration>,
        analysis: &Analysis,
        builder: &mut BatchBuilder,
    ) {
        let now_ns = clock::now_ns();
        explaining::prefer_surface(analysis.liveliest_surface().unwrap_or(0));
        if let (Some(after), Some(first_ns)) = (after, analysis.first_frame_ns())
            && !self.has_made_the_timed_one
            && now_ns >= first_ns.saturating_add(after.as_nanos() as u64)
        {
            self.has_made_the_timed_one = explaining::ask();
        }
        let (number, stage) = explaining::state();
        if stage == Stage::Idle {
            return;
        }
        let (_, since_ns) = *self.current.get_or_insert((number, now_ns));
        let result = match stage {
            Stage::Cancelled => Explanation::ended(Status::Cancelled, "It was cancelled."),
            Stage::Asked if analysis.latest_frame_ns() > since_ns + SECOND_NS => {
                Explanation::ended(Status::Failed, NOT_HOOKED)
            }
            _ if now_ns > since_ns + PATIENCE_NS => Explanation::ended(Status::Failed, NO_FRAMES),
            _ => {
                let running = Explanation::ended(Status::Running, "");
                let running =
                    Explanation { number, progress_pct: explaining::progress_pct(), ..running };
                return builder.define(Definition::Explanation(running.into()));
            }
        };
        self.finish(Explanation { number, ..result }, builder);
    }

    /// A result that comes after its explanation was given up is dropped.
    pub fn finish(&mut self, mut result: Explanation, builder: &mut BatchBuilder) {
        let (number, stage) = explaining::state();
        if number != result.number || stage == Stage::Idle {
            return;
        }
        // No block is recorded during trials, so a pass keeps the name that it had before them.
        let reviewed = builder.catalog().review.iter().flat_map(|it| &it.passes);
        for pass in &mut result.passes {
            let same = reviewed.clone().find(|it| it.framebuffer == pass.framebuffer);
            same.inspect(|it| pass.label.clone_from(&it.label));
        }
        builder.define(Definition::Explanation(Explanation { progress_pct: 100, ..result }.into()));
        self.current = None;
        explaining::end();
        recording::set_in_trials(false);
    }

    pub fn stop(&mut self, builder: &mut BatchBuilder) {
        let ended = Explanation::ended(Status::Failed, "The run ended before the explanation did.");
        self.finish(Explanation { number: explaining::state().0, ..ended }, builder);
    }
}
