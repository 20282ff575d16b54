//! Plays an inspection's steps as a driver would, and so finds its passes.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::steps::{
    Attachment, Cover, Draws, ObjectId, Place, Planes, Step, Target, Timed, planes_of,
};
use super::tiler::Tiler;

/// Mesa's drivers keep this many passes open.
const MAX_OPEN: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Swap,
    /// The app turned to another target.
    Bind,
    /// Another pass needed its result, or what it had read.
    Needed,
    Flush(Timed),
    /// A read-back is one too.
    Wait(Timed),
    Write(Timed),
    LateClear,
}

/// One pass, with all that the rules need to know of it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    pub frame: usize,
    pub target: Arc<Target>,
    pub group: Option<Arc<str>>,
    pub note: u32,
    pub draws: u64,
    pub vertices: u64,
    /// That of its first draw, or of a blit that begins it.
    pub first_cover: Option<Cover>,
    /// Whether a draw has filled the target, with none but opaque ones before it.
    pub is_filled: bool,
    has_kept_pixels: bool,
    /// Cleared before anything was drawn to them.
    pub cleared: Planes,
    pub invalidated_first: Planes,
    pub keeps_only_alpha: bool,
    pub written: Planes,
    pub tested: Planes,
    /// Invalidated after their last write, as the app asked and as the driver obeyed.
    pub asked_to_drop: Planes,
    dropped: Planes,
    pub loads: Planes,
    pub stores: Planes,
    /// What it stored that was later replaced, and not used before that.
    pub wasted: Planes,
    used: Planes,
    /// Whether a copy or a mipmap was made of its result.
    pub was_copied: bool,
    pub sampled: HashSet<ObjectId>,
    buffers: HashSet<ObjectId>,
    /// The jobs whose results it samples or copies, and those whose results it loads.
    pub inputs: Vec<usize>,
    pub continues: Vec<usize>,
    pub resolves: Option<(Timed, Arc<Target>)>,
    pub end: End,
}

impl Job {
    fn writes(&self, image: ObjectId) -> bool {
        self.target.attached(self.written).any(|it| it.place.image == image)
    }

    fn uses(&self, object: ObjectId) -> bool {
        self.sampled.contains(&object) || self.buffers.contains(&object)
    }

    /// The job in the same frame and on the same target that this one carries on.
    pub fn first_half<'a>(&self, jobs: &'a [Job]) -> Option<&'a Job> {
        let mut earlier = self.continues.iter().map(|index| &jobs[*index]);
        earlier.find(|it| it.frame == self.frame && it.target.is_same(&self.target))
    }
}

/// A write to something that a draw of an unfinished pass uses.
#[derive(Clone, Debug)]
pub struct Conflict {
    pub frame: usize,
    pub step: Step,
    pub target: Arc<Target>,
}

#[derive(Default)]
pub struct Rebuilt {
    /// In the order in which they were handed to the GPU.
    pub jobs: Vec<Job>,
    pub conflicts: Vec<Conflict>,
}

struct Player {
    tiler: Tiler,
    frame: usize,
    turn: (Arc<Target>, Option<Arc<str>>, u32),
    open: Vec<Job>,
    /// The job that last stored each place.
    writers: HashMap<Place, usize>,
    /// Places that hold nothing worth loading.
    empty: HashSet<Place>,
    /// By any draw of the inspection.
    tested: Planes,
    done: Rebuilt,
}

pub fn rebuild(frames: &[Vec<Step>], tiler: Tiler) -> Rebuilt {
    let mut player = Player {
        tiler,
        frame: 0,
        turn: Default::default(),
        open: Vec::new(),
        writers: HashMap::default(),
        empty: HashSet::default(),
        tested: frames.iter().flatten().fold(Planes::NONE, |all, step| match step {
            Step::Draw(draws) => all | draws.tested,
            _ => all,
        }),
        done: Rebuilt::default(),
    };
    for (frame, steps) in frames.iter().enumerate() {
        player.frame = frame;
        steps.iter().for_each(|step| player.play(step));
        player.swap();
    }
    player.done
}

impl Player {
    fn play(&mut self, step: &Step) {
        match *step {
            Step::Turn { ref target, ref group, note } => {
                self.turn = (Arc::clone(target), group.clone(), note);
            }
            Step::Clear { whole, partial, keeps_only_alpha } => {
                self.clear(whole, partial);
                self.job().keeps_only_alpha |= keeps_only_alpha;
            }
            Step::Invalidate(planes) => self.invalidate(planes),
            Step::Sample(image) => self.sample(image),
            Step::UseBuffer(buffer) => _ = self.job().buffers.insert(buffer),
            Step::Draw(draws) => self.draw(draws),
            Step::Blit { call, ref from, planes, is_whole } => {
                self.blit(call, from, planes, is_whole)
            }
            Step::Flush(call) if call.name.contains("Sync") && !self.tiler.splits_at_a_fence() => {}
            Step::Flush(call) => self.end(End::Flush(call), |_| true),
            Step::Wait(call) => self.end(End::Wait(call), |_| true),
            Step::ReadBack { call, ref from, planes, .. } => {
                self.read(from, planes, End::Wait(call))
            }
            Step::Copy { ref from, planes } => self.read(from, planes, End::Needed),
            Step::GenerateMipmap(image) => self.copy(image, End::Needed),
            Step::WriteTexture { call, image, .. } => {
                self.note_conflict(step, image);
                self.end(End::Write(call), |job| job.uses(image) || job.writes(image));
                self.empty.retain(|place| place.image != image);
            }
            Step::WriteBuffer { call, buffer, bytes, object_bytes, .. } => {
                // Mesa gives new storage to a buffer that is written whole.
                if self.tiler.is_mesa() && bytes == object_bytes && call.name.contains("Sub") {
                    return self.play(&Step::Renew(buffer));
                }
                self.note_conflict(step, buffer);
                if self.tiler.splits_at_a_buffer_write() {
                    self.end(End::Write(call), |job| job.uses(buffer));
                }
            }
            Step::Renew(object) => {
                for job in &mut self.open {
                    job.sampled.remove(&object);
                    job.buffers.remove(&object);
                }
            }
            Step::Link(_) => {}
            Step::Unseen => {
                let use_textures = |job: &mut Job| {
                    job.used |= planes_of(job.target.attachments.iter().filter(|it| it.is_texture));
                };
                self.writers.values().for_each(|index| use_textures(&mut self.done.jobs[*index]));
                self.open.iter_mut().for_each(use_textures);
            }
        }
    }

    fn open_index(&self) -> Option<usize> {
        self.open.iter().position(|job| job.target.is_same(&self.turn.0))
    }

    /// The open job of the current target.
    fn job(&mut self) -> &mut Job {
        let index = self.open_index().unwrap_or_else(|| self.begin());
        &mut self.open[index]
    }

    fn begin(&mut self) -> usize {
        let (target, group, note) = self.turn.clone();
        let is_in_the_way = |job: &Job| {
            let mut places = target.places();
            places.any(|it| {
                job.sampled.contains(&it.image) || job.target.places().any(|own| own == it)
            })
        };
        self.end(End::Needed, is_in_the_way);
        // A clear alone costs a driver nothing to put off.
        let (is_full, is_mesa) = (self.open.len() == MAX_OPEN, self.tiler.is_mesa());
        self.end(End::Bind, |job| is_full || !is_mesa && job.first_cover.is_some());
        self.open.push(Job { frame: self.frame, target, group, note, ..Job::default() });
        self.open.len() - 1
    }

    fn end(&mut self, why: End, is_ended: impl Fn(&Job) -> bool) {
        for mut job in self.open.extract_if(.., |job| is_ended(job)) {
            let (index, target) = (self.done.jobs.len(), Arc::clone(&job.target));
            for it in target.attached(job.written) {
                if job.dropped.holds(it.planes) {
                    self.writers.remove(&it.place);
                    self.empty.extend(self.tiler.forgets_the_invalidated().then_some(it.place));
                } else {
                    job.stores |= it.planes;
                    self.writers.insert(it.place, index);
                    self.empty.remove(&it.place);
                }
            }
            if job.draws > 0 || job.written | job.tested != Planes::NONE {
                self.done.jobs.push(Job { end: why, ..job });
            }
        }
    }

    /// Notes what becomes of the content that an attachment had before this pass.
    fn settle(&mut self, attachment: &Attachment, is_used: bool) -> Option<usize> {
        let index = *self.writers.get(&attachment.place)?;
        let writer = &mut self.done.jobs[index];
        let planes =
            writer.target.attachments.iter().find(|it| it.place == attachment.place)?.planes;
        if is_used {
            writer.used |= planes;
        } else {
            writer.wasted |= planes - writer.used;
        }
        Some(index)
    }

    fn clear(&mut self, whole: Planes, partial: Planes) {
        if self.tiler.splits_at_a_late_clear() {
            let target = Arc::clone(&self.turn.0);
            self.end(End::LateClear, |job| job.draws > 0 && job.target.is_same(&target));
        }
        let (target, tiler) = (Arc::clone(&self.turn.0), self.tiler);
        let job = self.job();
        let untouched = target.planes() - job.written - job.tested;
        let cleared = whole & untouched;
        job.cleared |= cleared;
        job.first_cover = job.first_cover.or(partial.meets(Planes::COLORS).then_some(Cover::Part));
        let is_fast = |it: &&Attachment| {
            cleared.holds(it.planes)
                || cleared.meets(it.planes) && tiler.clears_half_of_a_packed_format()
        };
        let replaced = target.attachments.iter().filter(is_fast);
        let mut fast = Planes::NONE;
        for it in replaced {
            // The other half of a packed format may be used in some pass.
            self.settle(it, !cleared.holds(it.planes) && self.tested.meets(it.planes - cleared));
            fast |= it.planes & cleared;
        }
        self.job().written |= fast;
        self.touch(whole | partial, Planes::NONE);
    }

    /// Loads each attachment as it is first needed.
    fn touch(&mut self, written: Planes, tested: Planes) {
        let (target, job) = (Arc::clone(&self.turn.0), self.job());
        let (known, fresh) = (job.written | job.tested, job.cleared | job.invalidated_first);
        for it in target.attached(written | tested) {
            let (wanted, is_loaded) =
                ((written | tested) & it.planes, self.job().loads.meets(it.planes));
            let is_new = !known.holds(wanted) && !is_loaded && !self.empty.contains(&it.place);
            if is_new || is_loaded {
                let writer = self.settle(it, !fresh.holds(wanted));
                let job = self.job();
                job.loads |= it.planes;
                job.continues.extend(writer.filter(|_| is_new && !fresh.holds(wanted)));
            }
        }
        let job = self.job();
        job.written |= written & target.planes();
        job.tested |= tested & target.planes();
        job.asked_to_drop = job.asked_to_drop - written;
        job.dropped = job.dropped - written;
    }

    fn draw(&mut self, draws: Draws) {
        self.touch(draws.written, draws.tested);
        let job = self.job();
        job.draws += draws.count;
        job.vertices = job.vertices.saturating_add(draws.vertices);
        job.first_cover.get_or_insert(draws.cover);
        job.has_kept_pixels |= draws.cover == Cover::Part;
        job.is_filled |= draws.cover == Cover::Whole && !job.has_kept_pixels;
    }

    fn invalidate(&mut self, planes: Planes) {
        let (target, tiler) = (Arc::clone(&self.turn.0), self.tiler);
        let is_obeyed = |it: &&Attachment| {
            let is_half = it.is_packed && !planes.holds(Planes::DEPTH_STENCIL);
            planes.holds(it.planes) && !(tiler.is_mesa() && (is_half || it.has_mipmaps_or_layers))
        };
        let touched =
            self.open_index().map(|index| self.open[index].written | self.open[index].tested);
        for it in target.attachments.iter().filter(is_obeyed) {
            if touched.is_some_and(|touched| touched.meets(it.planes)) {
                self.job().dropped |= it.planes;
            } else {
                self.settle(it, false);
                self.empty.extend(tiler.forgets_the_invalidated().then_some(it.place));
            }
        }
        let job = self.job();
        job.asked_to_drop |= planes & touched.unwrap_or_default();
        job.invalidated_first |= planes - touched.unwrap_or_default();
    }

    /// Returns the jobs that stored it.
    fn use_image(&mut self, image: ObjectId, why: End) -> Vec<usize> {
        self.end(why, |job| job.writes(image));
        let places = self.writers.iter().filter(|(place, _)| place.image == image);
        let writers = Vec::from_iter(places.map(|(_, index)| *index));
        for index in &writers {
            let job = &mut self.done.jobs[*index];
            let attached = job.target.attachments.iter().filter(|it| it.place.image == image);
            job.used |= planes_of(attached);
        }
        writers
    }

    fn sample(&mut self, image: ObjectId) {
        let is_own = self.turn.0.places().any(|place| place.image == image);
        let writers = if is_own && self.open_index().is_some() {
            // A pass that reads its own target goes on.
            self.job().used = self.turn.0.planes();
            Vec::new()
        } else {
            self.use_image(image, End::Needed)
        };
        let job = self.job();
        job.sampled.insert(image);
        job.inputs.extend(writers);
    }

    fn copy(&mut self, image: ObjectId, why: End) {
        self.use_image(image, why).into_iter().for_each(|it| self.done.jobs[it].was_copied = true);
    }

    fn read(&mut self, from: &Target, planes: Planes, why: End) {
        from.attached(planes).for_each(|it| self.copy(it.place.image, why));
    }

    fn blit(&mut self, call: Timed, from: &Arc<Target>, planes: Planes, is_whole: bool) {
        from.attached(planes).for_each(|it| self.sample(it.place.image));
        let (target, job) = (Arc::clone(&self.turn.0), self.job());
        let replaced = (planes - job.written - job.tested).when(is_whole) & target.planes();
        job.first_cover.get_or_insert(Cover::Part);
        if from.attached(planes).any(|it| it.is_multisampled) {
            job.resolves = Some((call, Arc::clone(from)));
        }
        self.clear(replaced, planes - replaced);
    }

    fn note_conflict(&mut self, step: &Step, object: ObjectId) {
        let (frame, user) = (self.frame, self.open.iter().find(|job| job.uses(object)));
        let conflict =
            |job: &Job| Conflict { frame, step: step.clone(), target: job.target.clone() };
        self.done.conflicts.extend(user.map(conflict));
    }

    /// Every driver drops the window's depth and stencil.
    fn swap(&mut self) {
        let is_window = |job: &&mut Job| job.target.framebuffer == 0;
        self.open.iter_mut().filter(is_window).for_each(|it| it.dropped |= Planes::DEPTH_STENCIL);
        self.end(End::Swap, |_| true);
    }
}
