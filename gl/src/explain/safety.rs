//! Which draws a trial may touch: those whose targets every frame so far has drawn afresh.

use foldhash::{HashMap, HashSet};
use tilescope_sampler::passes::{Harm, ObjectId, Presented, Step, lasting_images};

use crate::watch::recorder::Upcoming;

#[derive(Default)]
pub struct Safety {
    /// `None` before the first frame has ended. From then on it only shrinks.
    passing: Option<HashSet<ObjectId>>,
    latest: HashMap<ObjectId, Option<Harm>>,
    /// What this frame's trial has changed, and what the last frame's did.
    touched: [HashSet<ObjectId>; 2],
}

fn images(draw: &Upcoming) -> impl Iterator<Item = ObjectId> {
    draw.target.attached(draw.draws.written).map(|it| it.place.image)
}

impl Safety {
    pub fn harm_of(&self, draw: &Upcoming) -> Option<Harm> {
        if draw.draws.has_side_effects {
            return Some(Harm::SideEffects);
        }
        if draw.target.attachments.is_empty() {
            return Some(Harm::Unseen);
        }
        let lasting =
            images(draw).find(|it| !self.passing.as_ref().is_some_and(|all| all.contains(it)))?;
        Some(self.latest.get(&lasting).copied().flatten().unwrap_or(Harm::Irregular))
    }

    pub fn note_change(&mut self, draw: &Upcoming) {
        self.touched[0].extend(images(draw));
    }

    /// Returns false if the app has, against its habit, kept something that a trial changed.
    pub fn end_frame(&mut self, steps: &[Step], presented: Presented) -> bool {
        self.latest = lasting_images(steps, presented);
        let is_passing = |image: &ObjectId| self.latest.get(image) == Some(&None);
        let passing = self.passing.get_or_insert_with(|| self.latest.keys().copied().collect());
        passing.retain(is_passing);
        let [now, before] = std::mem::take(&mut self.touched);
        let is_carried = |image: &ObjectId| match self.latest.get(image) {
            Some(harm) => *harm == Some(Harm::Kept),
            None => steps.contains(&Step::Sample(*image)),
        };
        let is_safe = now.iter().all(is_passing) && !before.iter().any(is_carried);
        self.touched[1] = now;
        is_safe
    }
}
