//! Gives render targets and programs their ids, and tells the sampler what those stand for.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};

use tilescope_sampler::clock::{self, SECOND_NS};
use tilescope_sampler::model::{MAX_GL_OBJECTS, Program, RenderTarget, Text};
use tilescope_sampler::{process, recording};

use crate::objects::Storage;
use crate::recent::Recent;
use crate::{formats, lock};

/// How often an object in use is defined again, while new ones push others out of the catalog.
const REPEAT_NS: u64 = 5 * SECOND_NS;
const MAX_GLSL_BYTES: usize = 1 << 20;

static LAST_ID: AtomicU32 = AtomicU32::new(0);

fn next_id() -> u32 {
    LAST_ID.fetch_add(1, Relaxed).wrapping_add(1).max(1)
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
    /// Calls `define` if the sampler may lack the definition. Returns whether it has it now.
    fn renew(&mut self, define: impl FnOnce() -> bool) -> bool {
        let (run, last_id) = (process::run_number(), LAST_ID.load(Relaxed));
        let may_be_forgotten = last_id != self.last_id && last_id as usize > MAX_GL_OBJECTS;
        let is_due = || clock::now_ns() >= self.time_ns + REPEAT_NS;
        if run == self.run && run != 0 && !(may_be_forgotten && is_due()) {
            return true;
        }
        let is_taken = define();
        if is_taken {
            *self = Self { run, last_id, time_ns: clock::now_ns() };
        }
        is_taken
    }
}

/// The id of a framebuffer as it is now; a new size gives a new id. It is 0 while the sampler
/// cannot be told.
pub fn target_id(framebuffer: u32, storage: Storage) -> u32 {
    type Ids = Recent<(u32, Storage), (u32, Told), MAX_GL_OBJECTS>;
    static IDS: LazyLock<Mutex<Ids>> = LazyLock::new(Mutex::default);
    let mut ids = lock(&IDS);
    let &mut (id, ref mut told) =
        ids.get_or_insert_with((framebuffer, storage), || (next_id(), Told::default()));
    let define = || {
        let ([width_px, height_px], format) = (storage.size_px, formats::name(storage.format));
        recording::define_render_target(&RenderTarget {
            id,
            framebuffer,
            width_px,
            height_px,
            format,
        })
    };
    if told.renew(define) { id } else { 0 }
}

/// One link of a program.
#[derive(Clone, Copy)]
pub struct KnownProgram {
    id: u32,
    gl_name: u32,
    pub was_seen_linked: bool,
    has_drawn: bool,
    has_glsl: bool,
    told: Told,
}

/// What a draw needs to know of its program.
#[derive(Clone, Copy)]
pub struct ProgramUse {
    pub id: u32,
    pub is_first: bool,
}

impl KnownProgram {
    pub fn linked(gl_name: u32, shaders: Vec<(Text, Arc<str>)>) -> Self {
        let program = Program { id: next_id(), gl_name, shaders };
        let (id, has_glsl) = (program.id, program.size_bytes() > 0);
        if has_glsl {
            lock(&GLSL).keep(program);
        }
        Self {
            id,
            gl_name,
            was_seen_linked: true,
            has_drawn: false,
            has_glsl,
            told: Told::default(),
        }
    }

    /// For a program whose link we did not see, so that its first draw may be long past.
    pub fn found(gl_name: u32) -> Self {
        Self { was_seen_linked: false, has_drawn: true, ..Self::linked(gl_name, Vec::new()) }
    }

    pub fn draw(&mut self) -> ProgramUse {
        let bare = Program { id: self.id, gl_name: self.gl_name, shaders: Vec::new() };
        let mut glsl = self.has_glsl.then(|| lock(&GLSL));
        let program = glsl.as_mut().and_then(|glsl| glsl.touch(self.id)).unwrap_or(&bare);
        // Not at the link, which in an injected app comes before there is a sampler to tell.
        self.told.renew(|| recording::define_program(program));
        ProgramUse { id: self.id, is_first: !std::mem::replace(&mut self.has_drawn, true) }
    }
}

/// The GLSL of the programs that were used last, in any context.
struct Glsl {
    /// By id, with the value of `uses` at their last use.
    programs: BTreeMap<u32, (Program, u64)>,
    uses: u64,
    size_bytes: usize,
}

static GLSL: Mutex<Glsl> = Mutex::new(Glsl { programs: BTreeMap::new(), uses: 0, size_bytes: 0 });

impl Glsl {
    /// The programs that were used longest ago give up their GLSL, here and in every consumer.
    fn keep(&mut self, program: Program) {
        while self.size_bytes + program.size_bytes() > MAX_GLSL_BYTES {
            let Some((stalest, _)) = self.programs.values().min_by_key(|(_, used)| *used) else {
                return;
            };
            let bare = Program { id: stalest.id, gl_name: stalest.gl_name, shaders: Vec::new() };
            if recording::is_sampling() && !recording::define_program(&bare) {
                return;
            }
            self.size_bytes -= stalest.size_bytes();
            self.programs.remove(&bare.id);
        }
        self.size_bytes += program.size_bytes();
        self.programs.insert(program.id, (program, self.uses));
    }

    fn touch(&mut self, id: u32) -> Option<&Program> {
        let (program, used) = self.programs.get_mut(&id)?;
        self.uses += 1;
        *used = self.uses;
        Some(program)
    }
}
