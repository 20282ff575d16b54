//! The few things that hooks ask a driver. They run inside a GL call of the app's, so its context
//! is current, or else the driver ignores both. None may raise a GL error.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::sync::Arc;

use tilescope_sampler::model::Text;
use tilescope_sampler::os;

use crate::Data;
use crate::functions::Functions;

const MAX_SHADER_BYTES: usize = 64 << 10;

/// One driver's functions.
pub struct Queries {
    integer: Option<unsafe extern "system" fn(u32, *mut i32)>,
    string: Option<unsafe extern "system" fn(u32) -> *const c_char>,
    buffer_integer: Option<unsafe extern "system" fn(u32, u32, *mut i32)>,
    attached_shaders: Option<unsafe extern "system" fn(u32, i32, *mut i32, *mut u32)>,
    shader_integer: Option<unsafe extern "system" fn(u32, u32, *mut i32)>,
    shader_source: Option<unsafe extern "system" fn(u32, i32, *mut i32, *mut c_char)>,
    /// EGL's and GLX's.
    current_context: [Option<extern "system" fn() -> Data>; 2],
    pub(crate) more: Functions,
}

/// A context as its window system names it: the function that gave the handle, and the handle.
/// Both are 0 where no window system can be asked.
pub type ContextKey = [usize; 2];

impl Queries {
    /// # Safety
    /// `loader` must return the function of each name, or null. The driver must stay loaded while
    /// its calls come through the hooks.
    #[allow(clippy::missing_transmute_annotations)]
    pub unsafe fn load(mut loader: impl FnMut(&CStr) -> Data) -> Self {
        // Some loaders make up a function for any name.
        let genuine = |function: Data| {
            let symbol =
                os::place_of(function).map(|place| place.symbol).filter(|it| !it.is_null());
            // SAFETY: the name is the loader's own, of a library that is loaded.
            let is_it =
                |name| unsafe { CStr::from_ptr(name) }.to_bytes().ends_with(b"GetCurrentContext");
            if symbol.is_some_and(is_it) { function } else { std::ptr::null() }
        };
        // SAFETY: each pointer is null, which is `None`, or the function whose type the field has.
        unsafe {
            Self {
                integer: std::mem::transmute(loader(c"glGetIntegerv")),
                string: std::mem::transmute(loader(c"glGetString")),
                buffer_integer: std::mem::transmute(loader(c"glGetBufferParameteriv")),
                attached_shaders: std::mem::transmute(loader(c"glGetAttachedShaders")),
                shader_integer: std::mem::transmute(loader(c"glGetShaderiv")),
                shader_source: std::mem::transmute(loader(c"glGetShaderSource")),
                current_context: [c"eglGetCurrentContext", c"glXGetCurrentContext"]
                    .map(|name| std::mem::transmute(genuine(loader(name)))),
                more: Functions::load(loader),
            }
        }
    }

    pub(crate) fn current_context(&self) -> ContextKey {
        let mut keys =
            self.current_context.iter().flatten().map(|get| [*get as usize, get().addr()]);
        keys.find(|[_, handle]| *handle != 0).unwrap_or_default()
    }

    /// The object that a binding holds, or 0. The app's own call must have shown that the binding exists.
    pub(crate) fn bound(&self, binding: u32) -> u32 {
        self.integers(binding)[0] as u32
    }

    pub(crate) fn integers(&self, parameter: u32) -> [i32; 4] {
        let mut values = [0; 4];
        // SAFETY: no parameter that we ask for has more than four values.
        self.integer.inspect(|get| unsafe { get(parameter, values.as_mut_ptr()) });
        values
    }

    /// With spaces between them. Newer desktop contexts give them only `one_by_one`.
    pub(crate) fn extensions(&self, one_by_one: bool) -> String {
        let (Some(get), true) = (self.more.GetStringi[0], one_by_one) else {
            return if one_by_one { "" } else { self.text(glow::EXTENSIONS) }.into();
        };
        // SAFETY: each index is in range, and a string from GL ends in a zero.
        let name =
            |index| unsafe { get(glow::EXTENSIONS, index).as_ref().map(|it| CStr::from_ptr(it)) };
        let names = (0..self.bound(glow::NUM_EXTENSIONS)).filter_map(name);
        Vec::from_iter(names.map(CStr::to_string_lossy)).join(" ")
    }

    pub(crate) fn text(&self, name: u32) -> &str {
        // SAFETY: a string from GL ends in a zero, and lasts as long as the current context.
        unsafe {
            let text = self.string.map(|get| get(name)).filter(|text| !text.is_null());
            text.and_then(|text| CStr::from_ptr(text).to_str().ok()).unwrap_or_default()
        }
    }

    pub(crate) fn is_software_rendered(&self) -> bool {
        self.text(glow::RENDERER).contains("llvmpipe")
    }

    /// Whether the context is OpenGL ES, and its version. A handle may be reused for a context of
    /// another version, so this is never kept.
    pub(crate) fn version(&self) -> (bool, [u32; 2]) {
        let text = self.text(glow::VERSION);
        let mut numbers =
            text.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        (text.starts_with("OpenGL ES"), [(); 2].map(|()| numbers.next().unwrap_or(0)))
    }

    /// Whether the context has a feature, by the versions of ES and desktop GL or the extension
    /// that bring it. Every version that may be asked for its list of extensions is older.
    fn has(&self, es: [u32; 2], desktop: [u32; 2], extension: &str) -> bool {
        let (is_es, version) = self.version();
        version >= if is_es { es } else { desktop }
            || !extension.is_empty() && self.text(glow::EXTENSIONS).contains(extension)
    }

    pub(crate) fn draw_framebuffer(&self) -> u32 {
        let exists = self.has([2, 0], [3, 0], "_framebuffer_object");
        if exists { self.bound(glow::DRAW_FRAMEBUFFER_BINDING) } else { 0 }
    }

    /// `None` where there is only the one binding.
    pub(crate) fn read_framebuffer(&self) -> Option<u32> {
        self.has([3, 0], [3, 0], "_framebuffer_blit")
            .then(|| self.bound(glow::READ_FRAMEBUFFER_BINDING))
    }

    pub(crate) fn program(&self) -> u32 {
        if self.has([2, 0], [2, 0], "") { self.bound(glow::CURRENT_PROGRAM) } else { 0 }
    }

    pub(crate) fn has_unpack_buffer_bound(&self) -> bool {
        self.has([3, 0], [2, 1], "_pixel_buffer_object")
            && self.bound(glow::PIXEL_UNPACK_BUFFER_BINDING) != 0
    }

    /// The app must just have mapped it.
    pub(crate) fn buffer_bytes(&self, target: u32) -> Option<u64> {
        let mut bytes = -1;
        // SAFETY: a size is one value.
        self.buffer_integer.inspect(|get| unsafe { get(target, glow::BUFFER_SIZE, &mut bytes) });
        bytes.try_into().ok()
    }

    /// Each stage's name and GLSL, cut at [`MAX_SHADER_BYTES`].
    pub(crate) fn shaders(&self, program: u32) -> Option<Vec<(Text, Arc<str>)>> {
        let (list, integer, source) =
            (self.attached_shaders?, self.shader_integer?, self.shader_source?);
        let (mut names, mut count) = ([0; 8], 0);
        // SAFETY: the driver is told the length of the array.
        unsafe { list(program, names.len() as i32, &mut count, names.as_mut_ptr()) };
        let describe = |name: &u32| {
            let (mut stage, mut length, mut glsl) = (0, 0, Vec::new());
            // SAFETY: a shader's type and length are one value each, and the driver is told the
            // length of the buffer.
            unsafe {
                integer(*name, glow::SHADER_TYPE, &mut stage);
                integer(*name, glow::SHADER_SOURCE_LENGTH, &mut length);
                glsl.resize((length as usize).clamp(1, MAX_SHADER_BYTES), 0u8);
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
}
