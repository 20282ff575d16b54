//! What is kept from a program's link and first draw, for inspections that come much later.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use tilescope_sampler::model::{ShaderStatistics, Text};

const MAX_GLSL_BYTES: usize = 2 << 20;
const MAX_STAGES: usize = 8;
const KEEPING_WORDS: [&str; 6] =
    ["discard", "gl_LastFrag", "framebuffer_fetch", "pixel_local", "gl_SampleMask", "gl_Clip"];

static GLSL_BYTES: AtomicUsize = AtomicUsize::new(0);
/// A bit for each program that has yet to draw, by its name. Two may share one, and then the
/// second gets no statistics from its first draw.
static UNDRAWN: [AtomicU64; 64] = [const { AtomicU64::new(0) }; _];

#[derive(Default)]
pub struct Shaders {
    /// Set if the program is one vertex and one fragment shader, and has no subroutine. It never
    /// leaves the process.
    pub vertex_glsl: Option<Arc<str>>,
    /// Whether its fragment shader may leave or read the old pixel.
    pub may_keep_pixels: bool,
    pub statistics: Vec<ShaderStatistics>,
}

impl Shaders {
    pub fn new(sources: &[(Text, Arc<str>)]) -> Self {
        let is_plain = sources.len() == 2 && sources.iter().all(|it| !it.1.contains("subroutine"));
        let vertex = sources.iter().find(|it| it.0 == "vertex" && is_plain).map(|it| &it.1);
        let fits = |glsl: &&Arc<str>| {
            let add = |bytes: usize| Some(bytes + glsl.len()).filter(|it| *it <= MAX_GLSL_BYTES);
            GLSL_BYTES.fetch_update(Relaxed, Relaxed, add).is_ok()
        };
        let keeps = |glsl: &str| KEEPING_WORDS.iter().any(|word| glsl.contains(word));
        let may_keep_pixels = sources.iter().any(|it| keeps(&it.1));
        Self { vertex_glsl: vertex.filter(fits).cloned(), may_keep_pixels, statistics: Vec::new() }
    }

    /// Later messages about a stage may be about the driver's own shaders.
    pub fn add(&mut self, heard: Vec<ShaderStatistics>) {
        for new in heard {
            if self.statistics.len() < MAX_STAGES
                && self.statistics.iter().all(|it| it.stage != new.stage)
            {
                self.statistics.push(new);
            }
        }
    }
}

impl Drop for Shaders {
    fn drop(&mut self) {
        GLSL_BYTES.fetch_sub(self.vertex_glsl.as_ref().map_or(0, |it| it.len()), Relaxed);
    }
}

fn bit(program: u32) -> (&'static AtomicU64, u64) {
    (&UNDRAWN[program as usize / 64 % UNDRAWN.len()], 1 << (program % 64))
}

pub fn expect_first_draw(program: u32) {
    let (word, bit) = bit(program);
    word.fetch_or(bit, Relaxed);
}

#[inline]
pub fn is_undrawn(program: u32) -> bool {
    let (word, bit) = bit(program);
    word.load(Relaxed) & bit != 0
}

pub fn take_first_draw(program: u32) -> bool {
    let (word, bit) = bit(program);
    word.fetch_and(!bit, Relaxed) & bit != 0
}
