//! What is known of the host's render targets and programs, so that a draw can name them.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard};

use tilescope_sampler::clock::{self, SECOND_NS};
use tilescope_sampler::model::{Definition, MAX_GL_OBJECTS, Program, RenderTarget, Text};
use tilescope_sampler::session::{self, Command};

use super::recent::Recent;
use super::{Image, queries};

/// How often an object in use is defined again, while new ones push others out of the catalog.
const REPEAT_NS: u64 = 5 * SECOND_NS;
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

/// When the sampler last took an object's definition.
#[derive(Clone, Copy, Default)]
struct Told {
    /// No run has the number 0.
    run: u32,
    last_id: u32,
    time_ns: u64,
}

impl Told {
    /// Sends the definition if the sampler may lack it. Returns false if it could not be reached.
    fn renew(&mut self, last_id: u32, definition: impl FnOnce() -> Definition) -> bool {
        let run = session::run_number();
        let may_be_forgotten = last_id != self.last_id && last_id as usize > MAX_GL_OBJECTS;
        let is_due = || clock::now_ns() >= self.time_ns + REPEAT_NS;
        if run == self.run && run != 0 && !(may_be_forgotten && is_due()) {
            return true;
        }
        let is_taken = session::current().is_some_and(|it| it.send(Command::Define(definition())));
        if is_taken {
            *self = Self { run, last_id, time_ns: clock::now_ns() };
        }
        is_taken
    }
}

#[derive(Default)]
pub(super) struct Objects {
    images: Recent<(u64, Image), Storage>,
    attachments: Recent<(u64, u32), Attachment>,
    windows: Recent<u64, Storage>,
    target_ids: Recent<(u32, Storage), (u32, Told)>,
    programs: Recent<(u64, u32), (ProgramUse, Told)>,
    /// By id, the programs whose GLSL is kept, and the value of `uses` at their last use.
    with_glsl: BTreeMap<u32, (Program, u64)>,
    uses: u64,
    last_id: u32,
    glsl_bytes: usize,
}

/// `None` while another thread has the tables: a missing detail is better than a wait.
pub(super) fn lock() -> Option<MutexGuard<'static, Objects>> {
    static OBJECTS: LazyLock<Mutex<Objects>> = LazyLock::new(Mutex::default);
    OBJECTS.try_lock().ok()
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
        self.images.insert((scope.share_group, image), storage);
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
            self.attachments
                .insert(key, Attachment { image, level: level.clamp(0, 31) as u32, is_color });
        }
    }

    pub fn describe_window(&mut self, scope: Scope, storage: Storage) {
        self.windows.insert(scope.context, storage);
    }

    /// The id of a framebuffer as it is now; a new size gives a new id.
    pub fn target_id(&mut self, scope: Scope, framebuffer: u32) -> u32 {
        let mut attached = || {
            let attachment = self.attachments.get(&(scope.context, framebuffer))?;
            let whole = self.images.get(&(scope.share_group, attachment.image))?;
            let size_px = whole.size_px.map(|side| (side >> attachment.level).max(1));
            Some(Storage { size_px, format: whole.format.clone() })
        };
        let storage =
            if framebuffer == 0 { self.windows.get(&scope.context).cloned() } else { attached() };
        let key = (framebuffer, storage.unwrap_or_default());
        if self.target_ids.get(&key).is_none() {
            let id = self.next_id();
            self.target_ids.insert(key.clone(), (id, Told::default()));
        }
        let Some(&mut (id, ref mut told)) = self.target_ids.get(&key) else { return 0 };
        let (_, Storage { size_px: [width_px, height_px], format }) = key;
        let target = RenderTarget { id, framebuffer, width_px, height_px, format };
        if told.renew(self.last_id, || Definition::RenderTarget(target)) { id } else { 0 }
    }

    pub fn link(&mut self, scope: Scope, gl_name: u32) {
        let id = self.next_id();
        if let Some(shaders) = session::keeps_shaders().then(|| queries::shaders(gl_name)).flatten()
        {
            self.keep_glsl(Program { id, gl_name, shaders });
        }
        let usage = ProgramUse { id, has_drawn: false };
        self.programs.insert((scope.share_group, gl_name), (usage, Told::default()));
    }

    /// The programs that were used longest ago give up their GLSL, here and in every consumer.
    fn keep_glsl(&mut self, program: Program) {
        while self.glsl_bytes + program.size_bytes() > MAX_GLSL_BYTES {
            let stalest = self.with_glsl.values().min_by_key(|(_, used)| *used);
            let Some((&Program { id, gl_name, .. }, bytes)) =
                stalest.map(|(it, _)| (it, it.size_bytes()))
            else {
                return;
            };
            let bare = Definition::Program(Program { id, gl_name, shaders: Vec::new() });
            if session::current().is_some_and(|sampler| !sampler.send(Command::Define(bare))) {
                return;
            }
            self.with_glsl.remove(&id);
            self.glsl_bytes -= bytes;
        }
        if program.size_bytes() > 0 {
            self.glsl_bytes += program.size_bytes();
            self.with_glsl.insert(program.id, (program, self.uses));
        }
    }

    /// What was known of a program before this draw.
    pub fn draw_with(&mut self, scope: Scope, gl_name: u32) -> ProgramUse {
        let Some((usage, told)) = self.programs.get(&(scope.share_group, gl_name)) else {
            return ProgramUse { id: 0, has_drawn: true };
        };
        self.uses += 1;
        let with_glsl = self.with_glsl.get_mut(&usage.id).map(|(program, used)| {
            *used = self.uses;
            &*program
        });
        // Not at the link, which in an injected app comes before there is a sampler to tell.
        told.renew(self.last_id, || {
            let bare = Program { id: usage.id, gl_name, shaders: Vec::new() };
            Definition::Program(with_glsl.cloned().unwrap_or(bare))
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
