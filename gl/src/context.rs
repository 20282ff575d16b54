//! One GL context, and the share group that it is in.
//!
//! The injected library sees contexts made, and so knows their groups. A linked app's are only met
//! while current. Each of those starts in a group of its own, and joins another when it draws with
//! a name that only that one has given a meaning.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crate::catalog::{KnownProgram, ProgramUse};
use crate::lock;
use crate::objects::{Framebuffer, ImageName, Images, Storage};
use crate::queries::{ContextKey, Queries};
use crate::recent::Recent;
use crate::window::Window;

/// Nothing says when a met context is destroyed, so only those met last are kept.
const MAX_MET: usize = 64;

/// The latest is last.
static MET: Mutex<Vec<(ContextKey, Arc<Context>)>> = Mutex::new(Vec::new());
static GROUPS_WITH_HIDDEN_WRITES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct ShareGroup {
    images: Images,
    programs: Recent<u32, KnownProgram>,
    /// Whether it has mapped a buffer for good, so that the app can write to it with no GL call.
    has_hidden_writes: bool,
}

impl Drop for ShareGroup {
    fn drop(&mut self) {
        GROUPS_WITH_HIDDEN_WRITES.fetch_sub(self.has_hidden_writes.into(), Relaxed);
    }
}

pub fn has_hidden_writes() -> bool {
    GROUPS_WITH_HIDDEN_WRITES.load(Relaxed) > 0
}

/// A lock on it may be held while one group is locked, and never the reverse.
#[derive(Default)]
struct Own {
    group: Arc<Mutex<ShareGroup>>,
    framebuffers: Recent<u32, Framebuffer>,
    window: Weak<Window>,
    condition: Option<[u32; 2]>,
}

#[derive(Default)]
pub struct Context {
    /// `None` for one that was met, whose driver is that of each call.
    pub(crate) queries: Option<Arc<Queries>>,
    own: Mutex<Own>,
}

impl Context {
    /// For a context that was seen being made.
    pub fn new(queries: Arc<Queries>, shares_with: Option<&Self>) -> Arc<Self> {
        let group = shares_with.map(Self::group).unwrap_or_default();
        Arc::new(Self { queries: Some(queries), own: Mutex::new(Own { group, ..Own::default() }) })
    }

    pub(crate) fn met(key: ContextKey) -> Arc<Self> {
        let mut met = lock(&MET);
        let known =
            met.iter().position(|(known, _)| *known == key).map(|index| met.remove(index).1);
        let context = known.unwrap_or_default();
        if met.len() == MAX_MET {
            met.remove(0);
        }
        met.push((key, Arc::clone(&context)));
        context
    }

    /// Its handle may now be given to another.
    pub(crate) fn forget(self: &Arc<Self>) {
        lock(&MET).retain(|(_, context)| !Arc::ptr_eq(context, self));
    }

    fn group(&self) -> Arc<Mutex<ShareGroup>> {
        Arc::clone(&lock(&self.own).group)
    }

    /// The one that it last drew a frame for.
    pub(crate) fn window(&self) -> Option<Arc<Window>> {
        lock(&self.own).window.upgrade()
    }

    pub(crate) fn set_window(&self, window: &Arc<Window>) {
        lock(&self.own).window = Arc::downgrade(window);
    }

    pub(crate) fn condition(&self) -> Option<[u32; 2]> {
        lock(&self.own).condition
    }

    /// GL refuses a second one before the first has ended.
    pub(crate) fn set_condition(&self, new: Option<[u32; 2]>) {
        let condition = &mut lock(&self.own).condition;
        *condition = new.and(condition.or(new));
    }

    pub(crate) fn allocate(&self, name: ImageName, storage: Storage) {
        let image = lock(&self.group()).images.get(name);
        *lock(&image) = Some(storage);
    }

    pub(crate) fn attach(&self, framebuffer: u32, point: u32, name: ImageName, level: i32) {
        let image = (!name.is_none()).then(|| lock(&self.group()).images.get(name));
        let framebuffers = &mut lock(&self.own).framebuffers;
        framebuffers.get_or_insert_with(framebuffer, Framebuffer::default).attach(
            point,
            name,
            image.as_ref(),
            level,
        );
    }

    /// GL detaches them from the bound framebuffers only. Others keep them, without their names.
    /// `bound` is called only if one is attached somewhere.
    pub(crate) fn delete_images(
        &self,
        names: impl Iterator<Item = ImageName>,
        bound: impl FnOnce() -> [u32; 2],
    ) {
        let group = self.group();
        let deleted = names.filter_map(|name| lock(&group).images.delete(name));
        let attached = Vec::from_iter(deleted.filter(|image| Arc::strong_count(image) > 1));
        for name in (!attached.is_empty()).then(bound).into_iter().flatten() {
            if let Some(framebuffer) = lock(&self.own).framebuffers.get(&name) {
                attached.iter().for_each(|image| framebuffer.detach(image));
            }
        }
    }

    pub(crate) fn delete_framebuffers(&self, names: &[u32]) {
        let mut own = lock(&self.own);
        names.iter().for_each(|name| _ = own.framebuffers.remove(name));
    }

    pub(crate) fn framebuffer_storage(&self, name: u32) -> Storage {
        let storage = lock(&self.own).framebuffers.get(&name).map(|it| it.storage());
        let Some(Err(unknown)) = storage else {
            return storage.and_then(Result::ok).unwrap_or_default();
        };
        self.join_the_group_that(|group| group.images.has_storage(unknown));
        let Own { group, framebuffers, .. } = &mut *lock(&self.own);
        let refreshed = |framebuffer: &mut Framebuffer| {
            framebuffer.refresh(&mut lock(group).images);
            framebuffer.storage().ok()
        };
        framebuffers.get(&name).and_then(refreshed).unwrap_or_default()
    }

    pub(crate) fn link(&self, name: u32, program: KnownProgram) {
        lock(&self.group()).programs.insert(name, program);
    }

    pub(crate) fn delete_program(&self, name: u32) {
        lock(&self.group()).programs.remove(&name);
    }

    pub(crate) fn draw_with(&self, name: u32) -> ProgramUse {
        let known = lock(&lock(&self.own).group).programs.get(&name).map(KnownProgram::draw);
        known.unwrap_or_else(|| {
            self.join_the_group_that(|group| {
                group.programs.get(&name).is_some_and(|it| it.was_seen_linked)
            });
            lock(&self.group())
                .programs
                .get_or_insert_with(name, || KnownProgram::found(name))
                .draw()
        })
    }

    pub(crate) fn note_hidden_writes(&self) {
        if !std::mem::replace(&mut lock(&self.group()).has_hidden_writes, true) {
            GROUPS_WITH_HIDDEN_WRITES.fetch_add(1, Relaxed);
        }
    }

    /// Does nothing if this context's group is known for sure, or if several would do.
    #[cold]
    fn join_the_group_that(&self, knows_the_name: impl Fn(&mut ShareGroup) -> bool) {
        if self.queries.is_some() {
            return;
        }
        let mut groups = Vec::from_iter(lock(&MET).iter().map(|(_, context)| context.group()));
        groups.retain(|group| knows_the_name(&mut lock(group)));
        let Some(theirs) =
            groups.pop().filter(|last| groups.iter().all(|it| Arc::ptr_eq(it, last)))
        else {
            return;
        };
        let ours = self.group();
        if Arc::ptr_eq(&ours, &theirs) {
            return;
        }
        // Under this lock, so that two contexts cannot join each other at once.
        let met = lock(&MET);
        let learnt = std::mem::take(&mut *lock(&ours));
        let mut joined = lock(&theirs);
        joined.images.learn_from(&learnt.images);
        learnt.programs.iter().for_each(|(name, program)| joined.programs.insert(*name, *program));
        drop(joined);
        for member in met.iter().map(|(_, context)| &**context).chain([self]) {
            let group = &mut lock(&member.own).group;
            if Arc::ptr_eq(group, &ours) {
                *group = Arc::clone(&theirs);
            }
        }
        if learnt.has_hidden_writes {
            self.note_hidden_writes();
        }
    }
}
