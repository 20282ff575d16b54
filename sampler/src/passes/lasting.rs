//! Which images must keep all their draws, since a wrong pixel in them would outlive the frame.

use foldhash::{HashMap, HashSet};

use super::steps::{Cover, ObjectId, Place, Planes, Presented, Step, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Kept,
    ReadBack,
    SideEffects,
    Unseen,
    Irregular,
}

impl Harm {
    /// Ends the sentence "Its draws were not left out, since ...".
    pub fn reason(self) -> &'static str {
        match self {
            Self::Kept => "later frames build on their result",
            Self::ReadBack => "the app reads or copies their result",
            Self::SideEffects => "they bear on a query, transform feedback, an image or a buffer",
            Self::Unseen => "it cannot be seen what uses their result",
            Self::Irregular => {
                "their result is, or goes into, an image that not every frame redraws"
            }
        }
    }
}

#[derive(Default)]
struct Flow {
    /// What has been replaced whole in this frame.
    fresh: HashMap<Place, Planes>,
    written: HashSet<Place>,
    /// Each image that was sampled, with those of its places that were fresh at the first time.
    sampled: HashMap<ObjectId, Vec<Place>>,
    /// From an image to one whose pixels depend on it.
    feeds: HashSet<(ObjectId, ObjectId)>,
    lasting: HashMap<ObjectId, Harm>,
}

/// What one frame does with the images that it draws to.
#[derive(Default)]
pub struct Lasting {
    /// Each, and why it lasts if it does.
    pub images: HashMap<ObjectId, Option<Harm>>,
    /// From an image to one whose pixels depend on it.
    pub feeds: HashSet<(ObjectId, ObjectId)>,
    /// The colour of the presented target, if the frame draws to that.
    pub presented: Option<ObjectId>,
}

pub fn lasting_images(steps: &[Step], presented: Presented) -> Lasting {
    let (mut flow, nowhere) = (Flow::default(), Target::default());
    let (mut target, mut targets, mut reads) = (&nowhere, Vec::new(), HashSet::default());
    for step in steps {
        match step {
            Step::Turn { target: next, .. } => {
                target = next;
                targets.push(target);
                reads.clear();
                let is_undefined = !presented.is_offscreen && presented.keeps_pixels == Some(false);
                if target.framebuffer == 0 && is_undefined {
                    flow.replace(target, target.planes());
                }
            }
            Step::Clear { whole, partial, keeps_only_alpha: _ } => {
                flow.replace(target, *whole);
                flow.draw(target, *partial, Planes::NONE);
            }
            // Drivers may keep the pixels, and apps come to rely on that.
            Step::Invalidate(_) => {}
            Step::Sample(image) => {
                flow.sample(*image, target);
                reads.insert(*image);
            }
            Step::Draw(draws) => {
                flow.replace(
                    target,
                    (draws.written & Planes::COLORS)
                        .when(draws.cover == Cover::Whole && draws.tested == Planes::NONE),
                );
                flow.draw(target, draws.written, draws.tested);
                if draws.has_side_effects {
                    flow.keep(target.places().map(|it| it.image), Harm::SideEffects);
                    flow.keep(reads.iter().copied(), Harm::SideEffects);
                }
            }
            Step::Blit { from, planes, is_whole, .. } => {
                from.attached(*planes).for_each(|it| flow.sample(it.place.image, target));
                flow.replace(target, planes.when(*is_whole));
                flow.draw(target, *planes, Planes::NONE);
            }
            Step::ReadBack { from, .. } | Step::Copy { from, .. } => {
                flow.keep(from.places().map(|it| it.image), Harm::ReadBack);
            }
            // The smaller levels stand as an image of their own, under an id that none has.
            Step::GenerateMipmap(image) => {
                flow.written.insert(Place { image: !image, ..Place::default() });
                flow.feeds.insert((*image, !image));
            }
            _ => {}
        }
    }
    let is_presented = |it: &Target| {
        it.framebuffer == presented.framebuffer && it.attachments.iter().all(|it| !it.is_shared)
    };
    let shown =
        targets.iter().filter(|it| is_presented(it)).flat_map(|it| it.attached(Planes::COLORS));
    let shown = shown.map(|it| it.place.image).next();
    let has_unseen_reads = steps.contains(&Step::Unseen);
    for target in targets {
        let is_presented = is_presented(target);
        for it in &target.attachments {
            let is_unread =
                it.planes.meets(Planes::COLORS) && !flow.sampled.contains_key(&it.place.image);
            if it.is_shared || it.is_texture && has_unseen_reads || is_unread && !is_presented {
                flow.keep([it.place.image], Harm::Unseen);
            } else if is_presented && presented.keeps_pixels == Some(true) {
                flow.keep([it.place.image], Harm::Kept);
            }
        }
    }
    Lasting { images: flow.spread(), feeds: flow.feeds, presented: shown }
}

impl Flow {
    fn keep(&mut self, images: impl IntoIterator<Item = ObjectId>, harm: Harm) {
        images.into_iter().for_each(|image| _ = self.lasting.entry(image).or_insert(harm));
    }

    fn replace(&mut self, target: &Target, planes: Planes) {
        for it in target.attached(planes) {
            *self.fresh.entry(it.place).or_default() |= planes & it.planes;
            self.written.insert(it.place);
        }
    }

    fn draw(&mut self, target: &Target, written: Planes, tested: Planes) {
        for it in target.attached(written | tested) {
            let fresh = self.fresh.get(&it.place).copied().unwrap_or_default();
            if !fresh.holds((written | tested) & it.planes) {
                self.keep([it.place.image], Harm::Kept);
            }
            self.written.insert(it.place);
        }
        for it in target.attached(tested) {
            self.feeds.extend(target.places().map(|to| (it.place.image, to.image)));
        }
    }

    fn sample(&mut self, image: ObjectId, target: &Target) {
        let fresh = || self.fresh.keys().filter(|it| it.image == image).copied().collect();
        self.sampled.entry(image).or_insert_with(fresh);
        self.feeds.extend(target.places().map(|to| (image, to.image)));
    }

    /// What feeds a lasting image lasts too.
    fn spread(&mut self) -> HashMap<ObjectId, Option<Harm>> {
        let is_read_first =
            |it: &&Place| self.sampled.get(&it.image).is_some_and(|fresh| !fresh.contains(it));
        let carried = Vec::from_iter(self.written.iter().filter(is_read_first).map(|it| it.image));
        self.keep(carried, Harm::Kept);
        let mut sources = HashMap::<_, Vec<_>>::default();
        self.feeds.iter().for_each(|(from, to)| sources.entry(*to).or_default().push(*from));
        let mut pending = Vec::from_iter(self.lasting.clone());
        while let Some((image, harm)) = pending.pop() {
            for source in sources.remove(&image).unwrap_or_default() {
                pending.push((source, *self.lasting.entry(source).or_insert(harm)));
            }
        }
        self.written.iter().map(|it| (it.image, self.lasting.get(&it.image).copied())).collect()
    }
}
