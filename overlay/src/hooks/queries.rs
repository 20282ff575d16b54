//! The few things that hooks ask the driver. They run inside a GL call of the host's, so its
//! context is current, or else the driver ignores both.

use std::ffi::{CStr, c_char, c_void};
use std::sync::{Arc, OnceLock};

use tilescope_sampler::model::Text;

const MAX_SHADER_BYTES: usize = 64 << 10;

struct Queries {
    integer: Option<unsafe extern "system" fn(u32, *mut i32)>,
    attached_shaders: Option<unsafe extern "system" fn(u32, i32, *mut i32, *mut u32)>,
    shader_integer: Option<unsafe extern "system" fn(u32, u32, *mut i32)>,
    shader_source: Option<unsafe extern "system" fn(u32, i32, *mut i32, *mut c_char)>,
}

static QUERIES: OnceLock<Queries> = OnceLock::new();

/// Does nothing after the first call.
///
/// # Safety
/// `loader` must return the GL function of each name, or null.
#[allow(clippy::missing_transmute_annotations)]
pub unsafe fn load_queries(mut loader: impl FnMut(&CStr) -> *const c_void) {
    // SAFETY: each pointer is null, which is `None`, or the function whose type the field has.
    QUERIES.get_or_init(|| unsafe {
        Queries {
            integer: std::mem::transmute(loader(c"glGetIntegerv")),
            attached_shaders: std::mem::transmute(loader(c"glGetAttachedShaders")),
            shader_integer: std::mem::transmute(loader(c"glGetShaderiv")),
            shader_source: std::mem::transmute(loader(c"glGetShaderSource")),
        }
    });
}

/// Whether the host's GL calls come through the hooks.
pub(crate) fn are_in_use() -> bool {
    QUERIES.get().is_some()
}

/// The object that a binding holds, or 0.
pub(super) fn bound(binding: u32) -> u32 {
    let mut name = 0;
    if let Some(get) = QUERIES.get().and_then(|queries| queries.integer) {
        // SAFETY: a binding is one value.
        unsafe { get(binding, &mut name) };
    }
    name as u32
}

/// Each stage's name and GLSL, cut at [`MAX_SHADER_BYTES`].
pub(super) fn shaders(program: u32) -> Option<Vec<(Text, Arc<str>)>> {
    let queries = QUERIES.get()?;
    let (list, integer, source) =
        (queries.attached_shaders?, queries.shader_integer?, queries.shader_source?);
    let (mut names, mut count) = ([0; 8], 0);
    // SAFETY: the driver is told the length of the array.
    unsafe { list(program, names.len() as i32, &mut count, names.as_mut_ptr()) };
    let describe = |name: &u32| {
        let (mut stage, mut length, mut glsl) = (0, 0, vec![0u8; MAX_SHADER_BYTES]);
        // SAFETY: a shader's type is one value, and the driver is told the length of the buffer.
        unsafe {
            integer(*name, glow::SHADER_TYPE, &mut stage);
            source(*name, glsl.len() as i32, &mut length, glsl.as_mut_ptr().cast());
        }
        glsl.truncate(length as usize);
        let stage = match stage as u32 {
            glow::VERTEX_SHADER => "vertex",
            glow::FRAGMENT_SHADER => "fragment",
            glow::GEOMETRY_SHADER => "geometry",
            glow::COMPUTE_SHADER => "compute",
            _ => "tessellation",
        };
        (stage.into(), String::from_utf8_lossy(&glsl).into())
    };
    Some(names.iter().take(count as usize).map(describe).collect())
}
