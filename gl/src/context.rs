//! One GL context, and the share group that it is in.
//!
//! The injected library sees contexts made, and so knows their groups. A linked app's are only met
//! while current. Each of those starts in a group of its own, and joins another when it draws with
//! a name that only that one has given a meaning.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use tilescope_sampler::model::{Allocation, Memory};
use tilescope_sampler::passes::Attachment;

use crate::catalog::{KnownProgram, ProgramUse};
use crate::features::Features;
use crate::lock;
use crate::objects::{Buffer, Extent, Framebuffer, ImageName, ImageState, Images, Storage, new_id};
use crate::queries::{ContextKey, Queries};
use crate::recent::Recent;
use crate::shaders::Shaders;
use crate::window::Window;

/// Nothing says when a met context is destroyed, so only those met last are kept.
const MAX_MET: usize = 64;
const LISTED_OBJECTS: usize = 24;

/// The latest is last.
static MET: Mutex<Vec<(ContextKey, Arc<Context>)>> = Mutex::new(Vec::new());
static GROUPS_WITH_HIDDEN_WRITES: AtomicUsize = AtomicUsize::new(0);

#[derive(Default)]
struct ShareGroup {
    images: Images,
    programs: Recent<u32, KnownProgram>,
    shaders: Recent<u32, Shaders, 2048>,
    buffers: Recent<u32, Buffer>,
    /// Whether it has mapped a buffer for good, so that the app can write to it with no GL call.
    has_hidden_writes: bool,
    /// Its contexts that have drawn or attached an image. Toolkits share with one that never does.
    users: u32,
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
    features: Option<Arc<Features>>,
    is_user: bool,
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

    /// It may read what the others of its group draw.
    pub(crate) fn note_use(&self) {
        let own = &mut *lock(&self.own);
        if !std::mem::replace(&mut own.is_user, true) {
            let users = &mut lock(&own.group).users;
            *users = users.saturating_add(1);
        }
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

    /// A handle may be used again for a context of another version.
    pub(crate) fn features(&self, queries: &Queries) -> Arc<Features> {
        let version_text = queries.text(glow::VERSION);
        let known = lock(&self.own).features.clone().filter(|it| it.version_text == version_text);
        let features = known.unwrap_or_else(|| Arc::new(Features::of_current_context(queries)));
        Arc::clone(lock(&self.own).features.insert(features))
    }

    pub(crate) fn allocate(&self, name: ImageName, new: Extent) {
        let image = lock(&self.group()).images.get(name);
        let extent = &mut lock(&image).extent;
        let has_mipmaps = new.has_mipmaps || extent.has_mipmaps && extent.storage == new.storage;
        *extent = Extent { has_mipmaps, ..if new.storage.is_some() { new } else { *extent } };
    }

    pub(crate) fn with_image<T>(
        &self,
        name: ImageName,
        work: impl FnOnce(&ImageState) -> T,
    ) -> Option<T> {
        lock(&self.group()).images.known(name).map(|image| work(&lock(image)))
    }

    pub(crate) fn new_buffer(&self, name: u32, bytes: u64, small_data: &[u8]) {
        let group = self.group();
        let (buffers, new) =
            (&mut lock(&group).buffers, || Buffer { id: new_id(), bytes, small_data: [].into() });
        let buffer = buffers.get_or_insert_with(name, new);
        buffer.bytes = bytes;
        if *buffer.small_data != *small_data {
            buffer.small_data = small_data.into();
        }
    }

    pub(crate) fn with_buffer<T>(
        &self,
        name: u32,
        work: impl FnOnce(&mut Buffer) -> T,
    ) -> Option<T> {
        lock(&self.group()).buffers.get(&name).map(work)
    }

    pub(crate) fn delete_buffers(&self, names: &[u32]) {
        let group = self.group();
        names.iter().for_each(|name| _ = lock(&group).buffers.remove(name));
    }

    pub(crate) fn with_shaders<T>(
        &self,
        name: u32,
        work: impl FnOnce(&mut Shaders) -> T,
    ) -> Option<T> {
        lock(&self.group()).shaders.get(&name).map(work)
    }

    /// What the share group's objects take. They have no labels yet.
    pub(crate) fn memory(&self) -> Memory {
        let group = self.group();
        let group = lock(&group);
        let images = group.images.sizes().map(|(name, bytes)| match name {
            ImageName::Texture(name) => (bytes, "texture", name),
            ImageName::Renderbuffer(name) => (bytes, "renderbuffer", name),
        });
        let buffers = group.buffers.iter().map(|(name, it)| (it.bytes, "buffer", *name));
        let (mut memory, mut largest) = (Memory::default(), std::collections::BinaryHeap::new());
        for object in images.chain(buffers).filter(|it| it.0 > 0) {
            (memory.objects, memory.total_bytes) =
                (memory.objects + 1, memory.total_bytes.saturating_add(object.0));
            largest.push(std::cmp::Reverse(object));
            (largest.len() > LISTED_OBJECTS).then(|| largest.pop());
        }
        let listed = |(bytes, kind, name): (u64, &str, u32)| Allocation {
            kind: kind.into(),
            name,
            label: String::new(),
            bytes,
        };
        Memory {
            largest: largest.into_sorted_vec().into_iter().map(|it| listed(it.0)).collect(),
            ..memory
        }
    }

    pub(crate) fn attachments(&self, framebuffer: u32) -> Vec<(u32, Attachment)> {
        let own = &mut *lock(&self.own);
        let is_shared = Arc::strong_count(&own.group) > 1 && lock(&own.group).users > 1;
        own.framebuffers.get(&framebuffer).map(|it| it.attachments(is_shared)).unwrap_or_default()
    }

    pub(crate) fn attach(
        &self,
        framebuffer: u32,
        point: u32,
        name: ImageName,
        level_and_layer: [i32; 2],
    ) {
        self.note_use();
        let image = (!name.is_none()).then(|| lock(&self.group()).images.get(name));
        let framebuffers = &mut lock(&self.own).framebuffers;
        framebuffers.get_or_insert_with(framebuffer, Framebuffer::default).attach(
            point,
            name,
            image.as_ref(),
            level_and_layer,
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

    pub(crate) fn link(&self, name: u32, program: KnownProgram, shaders: Shaders) {
        lock(&self.group()).programs.insert(name, program);
        lock(&self.group()).shaders.insert(name, shaders);
    }

    pub(crate) fn delete_program(&self, name: u32) {
        lock(&self.group()).programs.remove(&name);
        lock(&self.group()).shaders.remove(&name);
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
        let mut learnt = std::mem::take(&mut *lock(&ours));
        let mut joined = lock(&theirs);
        joined.images.learn_from(&learnt.images);
        learnt.programs.iter().for_each(|(name, program)| joined.programs.insert(*name, *program));
        joined.buffers.take_from(&mut learnt.buffers);
        joined.shaders.take_from(&mut learnt.shaders);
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
