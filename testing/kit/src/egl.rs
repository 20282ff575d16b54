//! A real GL context with no display.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::path::PathBuf;
use std::sync::LazyLock;

use glow::HasContext as _;
use khronos_egl as egl;

use crate::Image;

/// A folder whose ANGLE takes the place of the system's EGL.
static ANGLE: LazyLock<Option<PathBuf>> =
    LazyLock::new(|| std::env::var_os("TILESCOPE_TEST_ANGLE").map(PathBuf::from));

static EGL: LazyLock<egl::DynamicInstance<egl::EGL1_5>> = LazyLock::new(|| {
    let file = ANGLE.as_ref().map_or("libEGL.so.1".into(), |folder| folder.join("libEGL.so"));
    // SAFETY: a libEGL is what its name says.
    unsafe { egl::DynamicInstance::<egl::EGL1_5>::load_required_from_filename(file) }
        .expect("libEGL is installed")
});

fn display() -> egl::Display {
    const SURFACELESS: egl::Enum = 0x31DD;
    const ON_ANGLE: egl::Enum = 0x3202;
    /// Vulkan, by SwiftShader, with no window system.
    const BACKEND: [egl::Attrib; 7] =
        [0x3203, 0x3450, 0x3209, 0x3487, 0x348F, SURFACELESS as _, egl::ATTRIB_NONE];
    let (platform, attributes) = if ANGLE.is_some() {
        (ON_ANGLE, &BACKEND[..])
    } else {
        (SURFACELESS, &[egl::ATTRIB_NONE][..])
    };
    // SAFETY: these platforms take no native display.
    unsafe { EGL.get_platform_display(platform, egl::DEFAULT_DISPLAY, attributes) }.unwrap()
}

pub fn get_proc_address(name: &CStr) -> *const c_void {
    EGL.get_proc_address(name.to_str().unwrap()).map_or(std::ptr::null(), |function| function as _)
}

/// Mesa gives its newest version of each. `MESA_GLES_VERSION_OVERRIDE=2.0` makes `Es` ES 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Es,
    DesktopCore,
    DesktopCompatibility,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Rgba8,
    Srgb,
    Rgb565,
}

/// A context and a pbuffer with depth and stencil.
pub struct Context {
    pub gl: glow::Context,
    pub size_px: [u32; 2],
    display: egl::Display,
    config: egl::Config,
    context: egl::Context,
    other: std::cell::OnceCell<egl::Context>,
    surface: egl::Surface,
}

impl Context {
    /// An OpenGL ES context, made current on this thread.
    pub fn new(size_px: [u32; 2]) -> Self {
        Self::with(Api::Es, Format::Rgba8, size_px)
    }

    pub fn with(api: Api, format: Format, size_px: [u32; 2]) -> Self {
        let display = display();
        EGL.initialize(display).unwrap();
        let (binding, renderable, version) = match api {
            Api::Es => (egl::OPENGL_ES_API, egl::OPENGL_ES2_BIT, [2, 0]),
            Api::DesktopCore => (egl::OPENGL_API, egl::OPENGL_BIT, [3, 3]),
            Api::DesktopCompatibility => (egl::OPENGL_API, egl::OPENGL_BIT, [2, 1]),
        };
        EGL.bind_api(binding).unwrap();
        let (red_bits, alpha_bits) = if format == Format::Rgb565 { (5, 0) } else { (8, 8) };
        let wanted = [
            [egl::SURFACE_TYPE, egl::PBUFFER_BIT],
            [egl::RENDERABLE_TYPE, renderable],
            [egl::ALPHA_SIZE, alpha_bits],
            [egl::DEPTH_SIZE, 24],
            [egl::STENCIL_SIZE, 8],
            [egl::NONE; 2],
        ];
        let mut configs = Vec::with_capacity(512);
        EGL.choose_config(display, wanted.as_flattened(), &mut configs).unwrap();
        let has_bits =
            |config: &_| EGL.get_config_attrib(display, *config, egl::RED_SIZE) == Ok(red_bits);
        let config = configs.into_iter().find(has_bits).expect("a config of that format");

        let space = if format == Format::Srgb {
            egl::GL_COLORSPACE_SRGB
        } else {
            egl::GL_COLORSPACE_LINEAR
        };
        let [width, height] = size_px.map(|side| side as i32);
        let attributes =
            [egl::WIDTH, width, egl::HEIGHT, height, egl::GL_COLORSPACE, space, egl::NONE];
        let surface = EGL.create_pbuffer_surface(display, config, &attributes).unwrap();
        let attributes = [
            egl::CONTEXT_MAJOR_VERSION,
            version[0],
            egl::CONTEXT_MINOR_VERSION,
            version[1],
            egl::NONE,
        ];
        let context = EGL.create_context(display, config, None, &attributes).unwrap();
        EGL.make_current(display, Some(surface), Some(surface), Some(context)).unwrap();
        // SAFETY: the context has just been made current.
        let gl = unsafe { glow::Context::from_loader_function_cstr(get_proc_address) };
        Self { gl, size_px, display, config, context, other: Default::default(), surface }
    }

    /// Runs `work` in a second context on the same surface, so that this one's state is untouched.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        let version = [egl::CONTEXT_MAJOR_VERSION, 2, egl::NONE];
        let other = *self
            .other
            .get_or_init(|| EGL.create_context(self.display, self.config, None, &version).unwrap());
        // SAFETY: GL ignores calls with no context, and this one takes nothing.
        let finish = || unsafe { self.gl.finish() };
        finish();
        EGL.make_current(self.display, Some(self.surface), Some(self.surface), Some(other))
            .unwrap();
        let result = work();
        finish();
        self.make_current();
        result
    }

    /// Runs `work` on another thread, in a new context that shares this one's objects.
    pub fn on_loader_thread(&self, work: impl FnOnce() + Send) {
        let version = [egl::CONTEXT_MAJOR_VERSION, 2, egl::NONE];
        let loader =
            EGL.create_context(self.display, self.config, Some(self.context), &version).unwrap();
        let [display, context] =
            [self.display.as_ptr(), loader.as_ptr()].map(|it| it.expose_provenance());
        let run = move || {
            let [display, context] = [display, context].map(std::ptr::with_exposed_provenance_mut);
            // SAFETY: they are the handles above, which outlive this thread.
            let (display, context) =
                unsafe { (egl::Display::from_ptr(display), egl::Context::from_ptr(context)) };
            EGL.make_current(display, None, None, Some(context)).unwrap();
            work();
            EGL.make_current(display, None, None, None).unwrap();
        };
        std::thread::scope(|scope| scope.spawn(run).join().unwrap());
        EGL.destroy_context(self.display, loader).unwrap();
    }

    pub fn swap(&self) {
        EGL.swap_buffers(self.display, self.surface).unwrap();
    }

    pub fn make_current(&self) {
        EGL.make_current(self.display, Some(self.surface), Some(self.surface), Some(self.context))
            .unwrap();
    }

    pub fn clear(&self, [red, green, blue, alpha]: [f32; 4]) {
        // SAFETY: GL ignores calls with no context, and these take only values.
        unsafe {
            self.gl.clear_color(red, green, blue, alpha);
            self.gl.clear(glow::COLOR_BUFFER_BIT);
        }
    }

    /// Reads the bound framebuffer. The pack state must be the default.
    pub fn read(&self) -> Image {
        let [width, height] = self.size_px.map(|side| side as usize);
        let mut pixels = vec![[0; 4]; width * height];
        let into = glow::PixelPackData::Slice(Some(pixels.as_flattened_mut()));
        // SAFETY: the buffer has the size of the area.
        unsafe {
            self.gl.read_pixels(
                0,
                0,
                width as i32,
                height as i32,
                glow::RGBA,
                glow::UNSIGNED_BYTE,
                into,
            )
        };
        Image { width, height, pixels: pixels.chunks(width).rev().flatten().copied().collect() }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if EGL.get_current_context() == Some(self.context) {
            let _ = EGL.make_current(self.display, None, None, None);
        }
        for context in self.other.take().into_iter().chain([self.context]) {
            let _ = EGL.destroy_context(self.display, context);
        }
        let _ = EGL.destroy_surface(self.display, self.surface);
    }
}

/// Calls a GL function that glow lacks or guards: `gl!(Enablei(glow::BLEND => u32, 1 => u32))`.
#[macro_export]
macro_rules! gl {
    ($name:ident($($value:expr => $kind:ty),*) $(-> $result:ty)?) => {{
        static ADDRESS: ::std::sync::LazyLock<usize> = ::std::sync::LazyLock::new(|| {
            let name = ::std::ffi::CString::new(concat!("gl", stringify!($name))).unwrap();
            $crate::egl::get_proc_address(&name) as usize
        });
        assert_ne!(*ADDRESS, 0);
        ::std::mem::transmute::<usize, extern "system" fn($($kind),*) $(-> $result)?>(*ADDRESS)($($value),*)
    }};
}
