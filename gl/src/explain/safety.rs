//! Which draws a trial may touch: those whose targets every frame so far has drawn afresh.

use foldhash::{HashMap, HashSet};
use tilescope_sampler::passes::{Harm, Lasting, ObjectId, Presented, Step, lasting_images};

use crate::watch::recorder::Upcoming;

#[derive(Default)]
pub struct Safety {
    /// `None` before the first frame has ended. From then on it only shrinks.
    passing: Option<HashSet<ObjectId>>,
    /// Why each image that has been passing, or was drawn in the first frame, is not.
    harms: HashMap<ObjectId, Harm>,
    /// From a passing image to one that it has fed.
    feeds: HashSet<(ObjectId, ObjectId)>,
    presented: Option<ObjectId>,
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
        Some(self.harms.get(&lasting).copied().unwrap_or(Harm::Irregular))
    }

    /// A picture that later frames build on must not be covered, and no trial changes it.
    pub fn may_cover(&self) -> bool {
        self.presented.zip(self.passing.as_ref()).is_some_and(|(image, all)| all.contains(&image))
    }

    pub fn note_change(&mut self, draw: &Upcoming) {
        self.touched[0].extend(images(draw));
    }

    /// Returns false if the app has, against its habit, kept something that a trial changed.
    pub fn end_frame(&mut self, steps: &[Step], presented: Presented) -> bool {
        let Lasting { images, feeds, presented } = lasting_images(steps, presented);
        let passing = self.passing.get_or_insert_with(|| images.keys().copied().collect());
        self.presented = self.presented.or(presented);
        for image in passing.extract_if(|it| images.get(it) != Some(&None)) {
            self.harms.extend(images.get(&image).copied().flatten().map(|harm| (image, harm)));
        }
        self.feeds.extend(
            feeds
                .into_iter()
                .filter(|(from, to)| passing.contains(from) && images.contains_key(to)),
        );
        while let Some(&(from, _)) =
            self.feeds.iter().find(|(from, to)| passing.contains(from) && !passing.contains(to))
        {
            passing.remove(&from);
        }
        self.feeds.retain(|(from, _)| passing.contains(from));
        let [now, before] = std::mem::take(&mut self.touched);
        let is_carried = |image: &ObjectId| match images.get(image) {
            Some(harm) => *harm == Some(Harm::Kept),
            None => steps.contains(&Step::Sample(*image)),
        };
        let is_safe = now.is_subset(passing) && !before.iter().any(is_carried);
        self.touched[1] = now;
        is_safe
    }
}
