//! The GL functions that the overlay calls, and which of them a context really has.
//!
//! EGL may return a pointer for a function that the driver lacks, so a pointer is used only when
//! the version or an extension vouches for it.

use std::collections::{HashMap, HashSet};
use std::ffi::{CStr, CString, c_char, c_void};

/// A version, or an extension and the suffix of its functions, that brings a feature.
#[derive(Clone, Copy)]
pub(super) enum Way {
    Es(u32, u32),
    Desktop(u32, u32),
    Extension(&'static str, &'static str),
}

use Way::{Desktop, Es, Extension};

pub(super) type Ways = &'static [Way];

const ALWAYS: Ways = &[Es(2, 0), Desktop(2, 0)];
pub(super) const VERSION_3: Ways = &[Es(3, 0), Desktop(3, 0)];
const FRAMEBUFFERS: Ways = &[Es(2, 0), Desktop(3, 0), Extension("GL_ARB_framebuffer_object", "")];
const VERTEX_ARRAYS: Ways = &[
    Es(3, 0),
    Desktop(3, 0),
    Extension("GL_ARB_vertex_array_object", ""),
    Extension("GL_OES_vertex_array_object", "OES"),
];
const SAMPLERS: Ways = &[Es(3, 0), Desktop(3, 3), Extension("GL_ARB_sampler_objects", "")];
const DIVISORS: Ways = &[
    Extension("GL_EXT_instanced_arrays", "EXT"),
    Extension("GL_ANGLE_instanced_arrays", "ANGLE"),
    Extension("GL_NV_instanced_arrays", "NV"),
    Extension("GL_ARB_instanced_arrays", "ARB"),
];
const FEEDBACK_PAUSE: Ways =
    &[Es(3, 0), Desktop(4, 0), Extension("GL_ARB_transform_feedback2", "")];
const BUFFERS_OES: Way = Extension("GL_OES_draw_buffers_indexed", "OES");
const BUFFERS_EXT: Way = Extension("GL_EXT_draw_buffers_indexed", "EXT");
const VIEWPORTS_OES: Way = Extension("GL_OES_viewport_array", "OES");
const VIEWPORTS_NV: Way = Extension("GL_NV_viewport_array", "NV");
const INDEXED_MASKS: Ways = &[Es(3, 2), Desktop(3, 0), BUFFERS_OES, BUFFERS_EXT];
const INDEXED_SWITCHES: Ways =
    &[Es(3, 2), Desktop(3, 0), BUFFERS_OES, BUFFERS_EXT, VIEWPORTS_OES, VIEWPORTS_NV];
const INDEXED_BLENDS: Ways = &[
    Es(3, 2),
    Desktop(4, 0),
    BUFFERS_OES,
    BUFFERS_EXT,
    Extension("GL_ARB_draw_buffers_blend", "ARB"),
];
const VIEWPORTS: Ways =
    &[Desktop(4, 1), Extension("GL_ARB_viewport_array", ""), VIEWPORTS_OES, VIEWPORTS_NV];
const POLYGON_MODE: Ways = &[
    Desktop(2, 0),
    Extension("GL_NV_polygon_mode", "NV"),
    Extension("GL_ANGLE_polygon_mode", "ANGLE"),
];
const CLIP_CONTROL: Ways =
    &[Desktop(4, 5), Extension("GL_ARB_clip_control", ""), Extension("GL_EXT_clip_control", "EXT")];
const QUERIES: Ways =
    &[Es(3, 0), Desktop(2, 0), Extension("GL_EXT_occlusion_query_boolean", "EXT"), TIMERS_EXT];
const TIMERS_EXT: Way = Extension("GL_EXT_disjoint_timer_query", "EXT");
const TIMERS: Ways = &[TIMERS_EXT, Desktop(3, 3), Extension("GL_ARB_timer_query", "")];
const FENCES: Ways = &[Es(3, 0), Desktop(3, 2), Extension("GL_ARB_sync", "")];

const DRAW_BUFFERS: Ways = &[
    Es(3, 0),
    Desktop(2, 0),
    Extension("GL_EXT_draw_buffers", "EXT"),
    Extension("GL_NV_draw_buffers", "NV"),
];
const CONDITIONS: Ways = &[Desktop(3, 0), Extension("GL_NV_conditional_render", "NV")];
const SUBROUTINES: Ways = &[Desktop(4, 0)];
const BOUNDING_BOX: Ways = &[
    Es(3, 2),
    Extension("GL_OES_primitive_bounding_box", "OES"),
    Extension("GL_EXT_primitive_bounding_box", "EXT"),
];

/// The functions that egui_glow calls and we do not.
const FOR_EGUI: &[&str] =
    &["glDetachShader", "glGetAttribLocation", "glGetShaderInfoLog", "glGetShaderiv"];

/// `required` functions are plain pointers, and `optional` ones are options.
macro_rules! functions {
    (
        required { $($name:ident($($argument:ty),*) $(-> $result:ty)? = $ways:expr;)* }
        optional { $($extra:ident($($extra_argument:ty),*) $(-> $extra_result:ty)? = $extra_ways:expr;)* }
    ) => {
        #[allow(non_snake_case)]
        pub(super) struct Functions {
            $(pub $name: unsafe extern "system" fn($($argument),*) $(-> $result)?,)*
            $(pub $extra: Option<unsafe extern "system" fn($($extra_argument),*) $(-> $extra_result)?>,)*
        }

        const NAMES: &[(&str, Ways)] = &[
            $((concat!("gl", stringify!($name)), $ways),)*
            $((concat!("gl", stringify!($extra)), $extra_ways),)*
        ];

        impl Functions {
            #[allow(clippy::missing_transmute_annotations)]
            pub fn select(symbols: &Symbols, driver: &Driver) -> Result<Self, String> {
                let find = |name, ways| symbols.find(name, driver.suffix(ways)?);
                let need = |name, ways| find(name, ways).ok_or_else(|| format!("the driver lacks {name}"));
                FOR_EGUI.iter().try_for_each(|name| need(name, ALWAYS).map(drop))?;
                // SAFETY: each pointer is the driver's function of that name, whose type this is.
                unsafe {
                    Ok(Self {
                        $($name: std::mem::transmute(need(concat!("gl", stringify!($name)), $ways)?),)*
                        $($extra: find(concat!("gl", stringify!($extra)), $extra_ways)
                            .map(|pointer| std::mem::transmute(pointer)),)*
                    })
                }
            }
        }
    };
}

functions! {
    required {
        ActiveTexture(u32) = ALWAYS;
        AttachShader(u32, u32) = ALWAYS;
        BindAttribLocation(u32, u32, *const c_char) = ALWAYS;
        BindBuffer(u32, u32) = ALWAYS;
        BindFramebuffer(u32, u32) = FRAMEBUFFERS;
        BindTexture(u32, u32) = ALWAYS;
        BlendEquation(u32) = ALWAYS;
        BlendEquationSeparate(u32, u32) = ALWAYS;
        BlendFuncSeparate(u32, u32, u32, u32) = ALWAYS;
        BufferData(u32, isize, *const c_void, u32) = ALWAYS;
        CheckFramebufferStatus(u32) -> u32 = FRAMEBUFFERS;
        Clear(u32) = ALWAYS;
        ClearColor(f32, f32, f32, f32) = ALWAYS;
        ColorMask(u8, u8, u8, u8) = ALWAYS;
        CompileShader(u32) = ALWAYS;
        CreateProgram() -> u32 = ALWAYS;
        CreateShader(u32) -> u32 = ALWAYS;
        DeleteBuffers(i32, *const u32) = ALWAYS;
        DeleteFramebuffers(i32, *const u32) = FRAMEBUFFERS;
        DeleteProgram(u32) = ALWAYS;
        DeleteShader(u32) = ALWAYS;
        DeleteTextures(i32, *const u32) = ALWAYS;
        Disable(u32) = ALWAYS;
        DisableVertexAttribArray(u32) = ALWAYS;
        DrawArrays(u32, i32, i32) = ALWAYS;
        DrawElements(u32, i32, u32, *const c_void) = ALWAYS;
        Enable(u32) = ALWAYS;
        EnableVertexAttribArray(u32) = ALWAYS;
        Finish() = ALWAYS;
        FramebufferTexture2D(u32, u32, u32, u32, i32) = FRAMEBUFFERS;
        GenBuffers(i32, *mut u32) = ALWAYS;
        GenFramebuffers(i32, *mut u32) = FRAMEBUFFERS;
        GenTextures(i32, *mut u32) = ALWAYS;
        GetFloatv(u32, *mut f32) = ALWAYS;
        GetFramebufferAttachmentParameteriv(u32, u32, u32, *mut i32) = FRAMEBUFFERS;
        GetIntegerv(u32, *mut i32) = ALWAYS;
        GetProgramInfoLog(u32, i32, *mut i32, *mut c_char) = ALWAYS;
        GetProgramiv(u32, u32, *mut i32) = ALWAYS;
        GetUniformLocation(u32, *const c_char) -> i32 = ALWAYS;
        GetVertexAttribPointerv(u32, u32, *mut *mut c_void) = ALWAYS;
        GetVertexAttribiv(u32, u32, *mut i32) = ALWAYS;
        IsBuffer(u32) -> u8 = ALWAYS;
        IsEnabled(u32) -> u8 = ALWAYS;
        IsTexture(u32) -> u8 = ALWAYS;
        LinkProgram(u32) = ALWAYS;
        PixelStorei(u32, i32) = ALWAYS;
        ReadPixels(i32, i32, i32, i32, u32, u32, *mut c_void) = ALWAYS;
        Scissor(i32, i32, i32, i32) = ALWAYS;
        ShaderSource(u32, i32, *const *const c_char, *const i32) = ALWAYS;
        TexImage2D(u32, i32, i32, i32, i32, i32, u32, u32, *const c_void) = ALWAYS;
        TexParameteri(u32, u32, i32) = ALWAYS;
        Uniform1i(i32, i32) = ALWAYS;
        Uniform2f(i32, f32, f32) = ALWAYS;
        UseProgram(u32) = ALWAYS;
        VertexAttribPointer(u32, i32, u32, u8, i32, *const c_void) = ALWAYS;
        Viewport(i32, i32, i32, i32) = ALWAYS;
    }
    optional {
        BeginConditionalRender(u32, u32) = CONDITIONS;
        BeginQuery(u32, u32) = TIMERS;
        BindSampler(u32, u32) = SAMPLERS;
        BindVertexArray(u32) = VERTEX_ARRAYS;
        BlendEquationSeparatei(u32, u32, u32) = INDEXED_BLENDS;
        BlendEquationi(u32, u32) = INDEXED_BLENDS;
        BlendFuncSeparatei(u32, u32, u32, u32, u32) = INDEXED_BLENDS;
        ClientWaitSync(usize, u32, u64) -> u32 = FENCES;
        ClipControl(u32, u32) = CLIP_CONTROL;
        ColorMaski(u32, u8, u8, u8, u8) = INDEXED_MASKS;
        DeleteQueries(i32, *const u32) = TIMERS;
        DeleteSync(usize) = FENCES;
        DeleteVertexArrays(i32, *const u32) = VERTEX_ARRAYS;
        Disablei(u32, u32) = INDEXED_SWITCHES;
        DrawBuffer(u32) = &[Desktop(2, 0)];
        DrawBuffers(i32, *const u32) = DRAW_BUFFERS;
        Enablei(u32, u32) = INDEXED_SWITCHES;
        IsEnabledi(u32, u32) -> u8 = INDEXED_SWITCHES;
        EndConditionalRender() = CONDITIONS;
        EndQuery(u32) = TIMERS;
        FenceSync(u32, u32) -> usize = FENCES;
        Flush() = ALWAYS;
        GenQueries(i32, *mut u32) = TIMERS;
        GenVertexArrays(i32, *mut u32) = VERTEX_ARRAYS;
        GetInteger64v(u32, *mut i64) = FENCES;
        GetProgramPipelineiv(u32, u32, *mut i32) = &[Desktop(4, 1)];
        GetProgramStageiv(u32, u32, u32, *mut i32) = SUBROUTINES;
        GetQueryObjectui64v(u32, u32, *mut u64) = TIMERS;
        GetQueryObjectuiv(u32, u32, *mut u32) = TIMERS;
        GetQueryiv(u32, u32, *mut i32) = QUERIES;
        GetUniformSubroutineuiv(u32, i32, *mut u32) = SUBROUTINES;
        IsSampler(u32) -> u8 = SAMPLERS;
        PauseTransformFeedback() = FEEDBACK_PAUSE;
        PolygonMode(u32, u32) = POLYGON_MODE;
        PrimitiveBoundingBox(f32, f32, f32, f32, f32, f32, f32, f32) = BOUNDING_BOX;
        QueryCounter(u32, u32) = TIMERS;
        ResumeTransformFeedback() = FEEDBACK_PAUSE;
        ScissorIndexed(u32, i32, i32, i32, i32) = VIEWPORTS;
        UniformSubroutinesuiv(u32, i32, *const u32) = SUBROUTINES;
        VertexAttribDivisor(u32, u32) = DIVISORS;
        ViewportIndexedf(u32, f32, f32, f32, f32) = VIEWPORTS;
    }
}

/// Every pointer that we might use. They hold for any context, so the loader need not be kept.
#[derive(Default)]
pub(super) struct Symbols(HashMap<String, usize>);

impl Symbols {
    pub fn load(mut loader: impl FnMut(&CStr) -> *const c_void) -> Self {
        let suffixed = NAMES
            .iter()
            .flat_map(|(name, ways)| ways.iter().map(move |way| format!("{name}{}", way.suffix())));
        let plain =
            FOR_EGUI.iter().chain(&["glGetString", "glGetStringi"]).map(|name| name.to_string());
        let mut symbols = HashMap::new();
        for name in suffixed.chain(plain) {
            symbols.entry(name).or_insert_with_key(|name| {
                let pointer = loader(&CString::new(name.as_str()).unwrap_or_default());
                // The overlay's own calls are not the app's, even if it gave us a timed loader.
                tilescope_gl::unwrap(name, pointer).expose_provenance()
            });
        }
        Self(symbols)
    }

    pub fn find(&self, name: &str, suffix: &str) -> Option<*const c_void> {
        let address = self.0.get(&format!("{name}{suffix}")).filter(|address| **address != 0)?;
        Some(std::ptr::with_exposed_provenance(*address))
    }
}

impl Way {
    fn suffix(self) -> &'static str {
        if let Extension(_, suffix) = self { suffix } else { "" }
    }
}

/// What the current context says about itself.
pub(super) struct Driver {
    pub renderer: String,
    pub version_text: String,
    pub is_es: bool,
    version: (u32, u32),
    extensions: HashSet<String>,
}

impl Driver {
    /// `None` if no context is current.
    ///
    /// # Safety
    /// `symbols` must come from a loader for the current context, if there is one.
    pub unsafe fn query(symbols: &Symbols) -> Option<Self> {
        type GetString = unsafe extern "system" fn(u32) -> *const c_char;
        type GetStringi = unsafe extern "system" fn(u32, u32) -> *const c_char;
        type GetIntegerv = unsafe extern "system" fn(u32, *mut i32);
        // SAFETY: the pointers are the functions of these names, and each call is valid in the
        // version that it is made in. A string from GL ends in a zero.
        unsafe {
            let text = |pointer: *const c_char| {
                (!pointer.is_null()).then(|| CStr::from_ptr(pointer).to_string_lossy().into_owned())
            };
            let get_string =
                std::mem::transmute::<*const c_void, GetString>(symbols.find("glGetString", "")?);
            let mut driver = Self::from_version(text(get_string(glow::VERSION))?);
            driver.renderer = text(get_string(glow::RENDERER)).unwrap_or_default();
            if driver.has(&[Desktop(3, 0)]) {
                let get_integer = std::mem::transmute::<*const c_void, GetIntegerv>(
                    symbols.find("glGetIntegerv", "")?,
                );
                let get_nth = std::mem::transmute::<*const c_void, GetStringi>(
                    symbols.find("glGetStringi", "")?,
                );
                let mut count = 0;
                get_integer(glow::NUM_EXTENSIONS, &mut count);
                driver
                    .extensions
                    .extend((0..count as u32).filter_map(|n| text(get_nth(glow::EXTENSIONS, n))));
            } else {
                let list = text(get_string(glow::EXTENSIONS)).unwrap_or_default();
                driver.extensions.extend(list.split(' ').map(str::to_owned));
            }
            Some(driver)
        }
    }

    fn from_version(version_text: String) -> Self {
        let mut numbers =
            version_text.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
        Self {
            renderer: String::new(),
            is_es: version_text.starts_with("OpenGL ES"),
            version: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
            extensions: HashSet::new(),
            version_text,
        }
    }

    fn suffix(&self, ways: &[Way]) -> Option<&'static str> {
        let is_open = |way: &&Way| match **way {
            Es(major, minor) => self.is_es && self.version >= (major, minor),
            Desktop(major, minor) => !self.is_es && self.version >= (major, minor),
            Extension(name, _) => self.extensions.contains(name),
        };
        ways.iter().find(is_open).map(|way| way.suffix())
    }

    pub fn has(&self, ways: &[Way]) -> bool {
        self.suffix(ways).is_some()
    }

    pub fn has_any(&self, extensions: &[&str]) -> bool {
        extensions.iter().any(|name| self.extensions.contains(*name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_their_place_in_the_string() {
        for (text, is_es, version) in [
            ("OpenGL ES 3.1 Mesa 22.0.5", true, (3, 1)),
            ("OpenGL ES 2.0 build 1.17@4948957", true, (2, 0)),
            ("OpenGL ES-CM 1.1", true, (1, 1)),
            ("4.5 (Core Profile) Mesa 22.3.6", false, (4, 5)),
        ] {
            let driver = Driver::from_version(text.into());
            assert_eq!((driver.is_es, driver.version), (is_es, version));
        }
    }
}
