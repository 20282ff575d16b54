//! What is known of the host's render targets and programs, so that a draw can name them.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex, MutexGuard};

use tilescope_sampler::model::{Definition, Program, RenderTarget, Text};
use tilescope_sampler::session::{self, Command};

use super::{Image, queries};

/// A table with this many entries is emptied, and fills again with what is still used.
const MAX_ENTRIES: usize = 8192;
const MAX_GLSL_BYTES: usize = 1 << 20;

/// Whose GL names these are. Framebuffers belong to a context, the rest to its share group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Scope {
    pub context: u64,
    pub share_group: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Storage {
    pub size_px: [u32; 2],
    /// Empty if unknown.
    pub format: Text,
}

#[derive(Clone, Copy)]
struct Attachment {
    image: Image,
    level: u32,
    is_color: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ProgramUse {
    pub id: u32,
    pub has_drawn: bool,
}

#[derive(Default)]
pub(super) struct Objects {
    images: HashMap<(u64, Image), Storage>,
    attachments: HashMap<(u64, u32), Attachment>,
    windows: HashMap<u64, Storage>,
    target_ids: HashMap<(u32, Storage), u32>,
    programs: HashMap<(u64, u32), (ProgramUse, Option<Program>)>,
    last_id: u32,
    glsl_bytes: usize,
}

/// `None` while another thread has the tables: a missing detail is better than a wait.
pub(super) fn lock() -> Option<MutexGuard<'static, Objects>> {
    static OBJECTS: LazyLock<Mutex<Objects>> = LazyLock::new(Mutex::default);
    OBJECTS.try_lock().ok()
}

fn insert<K: Hash + Eq, V>(table: &mut HashMap<K, V>, key: K, value: V) {
    if table.len() >= MAX_ENTRIES {
        table.clear();
    }
    table.insert(key, value);
}

impl Objects {
    pub fn allocate(&mut self, scope: Scope, target: u32, format: u32, size_px: [i32; 2]) {
        let image = match target {
            glow::RENDERBUFFER => Image::Renderbuffer(queries::bound(glow::RENDERBUFFER_BINDING)),
            glow::TEXTURE_2D => Image::Texture(queries::bound(glow::TEXTURE_BINDING_2D)),
            glow::TEXTURE_CUBE_MAP | glow::TEXTURE_CUBE_MAP_POSITIVE_X => {
                Image::Texture(queries::bound(glow::TEXTURE_BINDING_CUBE_MAP))
            }
            _ => return,
        };
        let storage = Storage {
            size_px: size_px.map(|side| side.max(0) as u32),
            format: format_name(format),
        };
        insert(&mut self.images, (scope.share_group, image), storage);
    }

    /// A framebuffer is described by its first colour buffer, or else by its depth buffer.
    pub fn attach(&mut self, scope: Scope, target: u32, point: u32, image: Image, level: i32) {
        let is_read = target == glow::READ_FRAMEBUFFER;
        let binding =
            if is_read { glow::READ_FRAMEBUFFER_BINDING } else { glow::DRAW_FRAMEBUFFER_BINDING };
        let key = (scope.context, queries::bound(binding));
        let is_color = point == glow::COLOR_ATTACHMENT0;
        let is_depth = matches!(point, glow::DEPTH_ATTACHMENT | glow::DEPTH_STENCIL_ATTACHMENT);
        if is_color || is_depth && !self.attachments.get(&key).is_some_and(|it| it.is_color) {
            let is_color = is_color && !matches!(image, Image::Texture(0) | Image::Renderbuffer(0));
            insert(
                &mut self.attachments,
                key,
                Attachment { image, level: level.clamp(0, 31) as u32, is_color },
            );
        }
    }

    pub fn describe_window(&mut self, scope: Scope, storage: Storage) {
        insert(&mut self.windows, scope.context, storage);
    }

    /// The id of a framebuffer as it is now; a new size gives a new id.
    pub fn target_id(&mut self, scope: Scope, framebuffer: u32) -> u32 {
        let attached = || {
            let attachment = self.attachments.get(&(scope.context, framebuffer))?;
            let whole = self.images.get(&(scope.share_group, attachment.image))?;
            let size_px = whole.size_px.map(|side| (side >> attachment.level).max(1));
            Some(Storage { size_px, format: whole.format.clone() })
        };
        let storage =
            if framebuffer == 0 { self.windows.get(&scope.context).cloned() } else { attached() };
        let key = (framebuffer, storage.unwrap_or_default());
        if let Some(id) = self.target_ids.get(&key) {
            return *id;
        }
        let (id, Storage { size_px: [width_px, height_px], format }) =
            (self.next_id(), key.1.clone());
        let target = RenderTarget { id, framebuffer, width_px, height_px, format };
        if !session::send(Command::Define(Definition::RenderTarget(target))) {
            return 0;
        }
        insert(&mut self.target_ids, key, id);
        id
    }

    pub fn link(&mut self, scope: Scope, gl_name: u32) {
        let shaders = session::keeps_shaders().then(|| queries::shaders(gl_name)).flatten();
        let mut program =
            Program { id: self.next_id(), gl_name, shaders: shaders.unwrap_or_default() };
        if self.glsl_bytes + program.size_bytes() > MAX_GLSL_BYTES {
            program.shaders.clear();
        }
        self.glsl_bytes += program.size_bytes();
        let usage = ProgramUse { id: program.id, has_drawn: false };
        insert(&mut self.programs, (scope.share_group, gl_name), (usage, Some(program)));
    }

    /// What was known of a program before this draw.
    pub fn draw_with(&mut self, scope: Scope, gl_name: u32) -> ProgramUse {
        let Some((usage, unsent)) = self.programs.get_mut(&(scope.share_group, gl_name)) else {
            return ProgramUse { id: 0, has_drawn: true };
        };
        // Not at the link, which in an injected app comes before there is a sampler to tell.
        unsent.take_if(|program| {
            session::send(Command::Define(Definition::Program(program.clone())))
        });
        std::mem::replace(usage, ProgramUse { has_drawn: true, ..*usage })
    }

    fn next_id(&mut self) -> u32 {
        self.last_id = self.last_id.wrapping_add(1).max(1);
        self.last_id
    }
}

fn format_name(format: u32) -> Text {
    macro_rules! names {
        ($($name:ident)*) => {
            match format {
                $(glow::$name => stringify!($name).into(),)*
                _ => format!("0x{format:04X}").into(),
            }
        };
    }
    names!(RGBA RGB BGRA RGBA8 RGB8 RG8 R8 RGB565 RGBA4 RGB5_A1 RGB10_A2 SRGB8_ALPHA8 RGBA16F RGB16F
        RG16F R16F RGBA32F RG32F R32F R11F_G11F_B10F DEPTH_COMPONENT DEPTH_COMPONENT16
        DEPTH_COMPONENT24 DEPTH_COMPONENT32F DEPTH24_STENCIL8 DEPTH32F_STENCIL8)
}
