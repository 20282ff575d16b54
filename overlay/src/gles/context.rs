//! The host's context: its functions, and which of the states that matter to us it has.

use egui_glow::ShaderVersion;

use super::functions::Way::{Desktop, Es};
use super::functions::{Driver, Functions, Symbols, VERSION_3};

const ALPHA_TEST: u32 = 0x0BC0;
const POLYGON_STIPPLE: u32 = 0x0B42;
const DEPTH_BOUNDS_TEST: u32 = 0x8890;
const SMALLEST_ATLAS_PX: u32 = 1024;
const MOST_TEXTURE_UNITS: u32 = 32;
pub(super) const MOST_DRAW_BUFFERS: usize = 16;

/// Every method may call GL. The type exists only inside an overlay, whose owner has promised that
/// the context is current during each call; that is the reason for the `unsafe` blocks that cite
/// "the context is current".
pub(super) struct Gl {
    pub call: Functions,
    pub shader_version: ShaderVersion,
    pub max_texture_px: u32,
    pub vertex_attributes: u32,
    pub draw_buffers: usize,
    /// The last, which hosts seldom use. A texture that another context has deleted lives on only
    /// while it stays bound.
    pub texture_unit: u32,
    /// Where a framebuffer is bound for drawing without touching the one for reading.
    pub draw_framebuffer: u32,
    /// Switches that would change or hide what we draw.
    pub harmful_switches: Vec<u32>,
    /// Pixel-store settings that must be 0 for an upload.
    pub unpack_offsets: &'static [u32],
    /// And for a read-back.
    pub pack_offsets: &'static [u32],
    pub has_pixel_buffers: bool,
    has_read_buffer: bool,
    /// Queries that would count our pixels or triangles, and cannot be paused.
    pub counting_queries: Vec<u32>,
    pub has_pixel_local_storage: bool,
    pub has_window_rectangles: bool,
    /// panfrost compresses RGBA8 textures, so it fills one with a GPU job of its own. It leaves
    /// signed ones alone.
    pub flushes_for_plain_uploads: bool,
    has_srgb_switch: bool,
    can_query_attachments: bool,
    is_es: bool,
    /// Whether it has the fixed-function state of OpenGL 1.
    pub is_legacy: bool,
}

impl std::ops::Deref for Gl {
    type Target = Functions;

    fn deref(&self) -> &Functions {
        &self.call
    }
}

fn when<T>(present: bool, value: T) -> Option<T> {
    present.then_some(value)
}

impl Gl {
    /// Fails, with the reason, on a driver that lacks something essential.
    pub fn new(symbols: &Symbols, driver: &Driver) -> Result<Self, String> {
        if !driver.has(&[Es(2, 0), Desktop(2, 1)]) {
            return Err(format!(
                "it needs OpenGL ES 2.0 or OpenGL 2.1, not {}",
                driver.version_text
            ));
        }
        let (is_3, desktop) = (driver.has(VERSION_3), !driver.is_es);
        let splits_framebuffers = [
            "GL_NV_framebuffer_blit",
            "GL_ANGLE_framebuffer_blit",
            "GL_APPLE_framebuffer_multisample",
        ];
        let boolean_queries = driver.has_any(&["GL_EXT_occlusion_query_boolean"]);
        let geometry_shaders =
            driver.has_any(&["GL_EXT_geometry_shader", "GL_OES_geometry_shader"]);
        let counting_queries = [
            when(desktop, glow::SAMPLES_PASSED),
            when(
                boolean_queries || driver.has(&[Es(3, 0), Desktop(3, 3)]),
                glow::ANY_SAMPLES_PASSED,
            ),
            when(
                boolean_queries || driver.has(&[Es(3, 0), Desktop(4, 3)]),
                glow::ANY_SAMPLES_PASSED_CONSERVATIVE,
            ),
            when(
                is_3 && geometry_shaders || driver.has(&[Es(3, 2), Desktop(3, 0)]),
                glow::PRIMITIVES_GENERATED,
            ),
        ];
        let has_statistics =
            driver.has(&[Desktop(4, 6)]) || driver.has_any(&["GL_ARB_pipeline_statistics_query"]);
        let statistics = [
            glow::VERTICES_SUBMITTED,
            glow::PRIMITIVES_SUBMITTED,
            glow::VERTEX_SHADER_INVOCATIONS,
            glow::FRAGMENT_SHADER_INVOCATIONS,
            glow::CLIPPING_INPUT_PRIMITIVES,
            glow::CLIPPING_OUTPUT_PRIMITIVES,
        ]
        .map(|target| when(has_statistics, target));
        let mut gl = Self {
            call: Functions::select(symbols, driver)?,
            shader_version: match (desktop, is_3, driver.has(&[Desktop(3, 1)])) {
                (false, false, _) => ShaderVersion::Es100,
                (false, true, _) => ShaderVersion::Es300,
                (true, _, false) => ShaderVersion::Gl120,
                (true, _, true) => ShaderVersion::Gl140,
            },
            max_texture_px: 0,
            vertex_attributes: 0,
            draw_buffers: 0,
            texture_unit: 0,
            draw_framebuffer: if is_3 || desktop || driver.has_any(&splits_framebuffers) {
                glow::DRAW_FRAMEBUFFER
            } else {
                glow::FRAMEBUFFER
            },
            harmful_switches: Vec::new(),
            unpack_offsets: if is_3 || desktop || driver.has_any(&["GL_EXT_unpack_subimage"]) {
                &[glow::UNPACK_ROW_LENGTH, glow::UNPACK_SKIP_ROWS, glow::UNPACK_SKIP_PIXELS]
            } else {
                &[]
            },
            pack_offsets: if is_3 || desktop || driver.has_any(&["GL_NV_pack_subimage"]) {
                &[glow::PACK_ROW_LENGTH, glow::PACK_SKIP_ROWS, glow::PACK_SKIP_PIXELS]
            } else {
                &[]
            },
            has_read_buffer: is_3 || desktop || driver.has_any(&["GL_NV_read_buffer"]),
            has_pixel_buffers: is_3 || desktop || driver.has_any(&["GL_NV_pixel_buffer_object"]),
            counting_queries: counting_queries.into_iter().chain(statistics).flatten().collect(),
            has_pixel_local_storage: driver.has_any(&["GL_EXT_shader_pixel_local_storage"]),
            has_window_rectangles: driver.has_any(&["GL_EXT_window_rectangles"]),
            flushes_for_plain_uploads: driver.renderer.contains("Panfrost")
                && driver.has(&[Es(3, 0), Desktop(3, 1)]),
            has_srgb_switch: desktop && is_3 || driver.has_any(&["GL_EXT_sRGB_write_control"]),
            can_query_attachments: is_3,
            is_es: driver.is_es,
            is_legacy: false,
        };
        gl.max_texture_px = gl.name(glow::MAX_TEXTURE_SIZE);
        gl.vertex_attributes = gl.name(glow::MAX_VERTEX_ATTRIBS);
        gl.draw_buffers = gl.DrawBuffers.map_or(0, |_| gl.name(glow::MAX_DRAW_BUFFERS) as usize);
        gl.texture_unit =
            gl.name(glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS).clamp(1, MOST_TEXTURE_UNITS) - 1;
        gl.is_legacy = desktop
            && (!driver.has(&[Desktop(3, 1)])
                || driver.has_any(&["GL_ARB_compatibility"])
                || driver.has(&[Desktop(3, 2)])
                    && gl.name(glow::CONTEXT_PROFILE_MASK)
                        & glow::CONTEXT_COMPATIBILITY_PROFILE_BIT
                        != 0);
        gl.harmful_switches = gl.find_harmful_switches(driver);
        if gl.max_texture_px < SMALLEST_ATLAS_PX {
            let most = gl.max_texture_px;
            return Err(format!(
                "it needs textures of {SMALLEST_ATLAS_PX} pixels, and the driver allows {most}"
            ));
        }
        Ok(gl)
    }

    fn find_harmful_switches(&self, driver: &Driver) -> Vec<u32> {
        let desktop = !driver.is_es;
        let optional = [
            when(driver.has(VERSION_3), glow::RASTERIZER_DISCARD),
            when(driver.has(&[Es(3, 1), Desktop(3, 2)]), glow::SAMPLE_MASK),
            when(
                desktop || driver.has_any(&["GL_EXT_multisample_compatibility"]),
                glow::SAMPLE_ALPHA_TO_ONE,
            ),
            when(driver.has(&[Desktop(3, 1)]), glow::PRIMITIVE_RESTART),
            when(desktop, glow::COLOR_LOGIC_OP),
            when(desktop, glow::POLYGON_SMOOTH),
            when(driver.has_any(&["GL_EXT_depth_bounds_test"]), DEPTH_BOUNDS_TEST),
            when(self.is_legacy, ALPHA_TEST),
            when(self.is_legacy, POLYGON_STIPPLE),
        ];
        let can_clip =
            desktop || driver.has_any(&["GL_EXT_clip_cull_distance", "GL_APPLE_clip_distance"]);
        let clip_distances = if can_clip { self.name(glow::MAX_CLIP_DISTANCES) } else { 0 };
        let always = [
            glow::CULL_FACE,
            glow::DEPTH_TEST,
            glow::STENCIL_TEST,
            glow::DITHER,
            glow::SAMPLE_ALPHA_TO_COVERAGE,
            glow::SAMPLE_COVERAGE,
        ];
        let clips = (0..clip_distances).map(|index| glow::CLIP_DISTANCE0 + index);
        always.into_iter().chain(optional.into_iter().flatten()).chain(clips).collect()
    }

    pub fn integers(&self, parameter: u32) -> [i32; 4] {
        let mut values = [0; 4];
        // SAFETY: the context is current, and no parameter that we ask for has more than 4 values.
        unsafe { (self.GetIntegerv)(parameter, values.as_mut_ptr()) };
        values
    }

    pub fn floats<const COUNT: usize>(&self, parameter: u32) -> [f32; COUNT] {
        let mut values = [0.0; 8];
        // SAFETY: the context is current, and no parameter that we ask for has more than 8 values.
        unsafe { (self.GetFloatv)(parameter, values.as_mut_ptr()) };
        std::array::from_fn(|index| values[index])
    }

    /// A parameter that is an object's name, an enum or a count.
    pub fn name(&self, parameter: u32) -> u32 {
        self.integers(parameter)[0] as u32
    }

    pub fn is_enabled(&self, switch: u32) -> bool {
        // SAFETY: the context is current.
        unsafe { (self.IsEnabled)(switch) != 0 }
    }

    pub fn program_flag(&self, program: u32, parameter: u32) -> bool {
        let mut value = 0;
        // SAFETY: the context is current, and the parameter has one value.
        unsafe { (self.GetProgramiv)(program, parameter, &mut value) };
        value != 0
    }

    pub fn attribute_parameter(&self, index: u32, parameter: u32) -> i32 {
        let mut value = 0;
        // SAFETY: the context is current, and those that we ask for have one value.
        unsafe { (self.GetVertexAttribiv)(index, parameter, &mut value) };
        value
    }

    pub fn generate(&self, generator: unsafe extern "system" fn(i32, *mut u32)) -> u32 {
        let mut name = 0;
        // SAFETY: the context is current, and there is room for the one name.
        unsafe { generator(1, &mut name) };
        name
    }

    pub fn is_framebuffer_complete(&self) -> bool {
        // SAFETY: the context is current.
        unsafe {
            (self.CheckFramebufferStatus)(self.draw_framebuffer) == glow::FRAMEBUFFER_COMPLETE
        }
    }

    /// A parameter of the bound framebuffer's first colour buffer, if it can be asked for.
    fn color_buffer_parameter(&self, framebuffer: u32, parameter: u32) -> Option<u32> {
        let attachment = match (framebuffer, self.is_es) {
            _ if !self.can_query_attachments => return None,
            (0, true) => glow::BACK,
            (0, false) if self.name(glow::DOUBLEBUFFER) != 0 => glow::BACK_LEFT,
            (0, false) => glow::FRONT_LEFT,
            _ => glow::COLOR_ATTACHMENT0,
        };
        let get = |parameter| {
            let mut value = 0;
            // SAFETY: the context is current, and the parameter has one value.
            unsafe {
                (self.GetFramebufferAttachmentParameteriv)(
                    self.draw_framebuffer,
                    attachment,
                    parameter,
                    &mut value,
                )
            };
            value as u32
        };
        (get(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) != glow::NONE).then(|| get(parameter))
    }

    /// Whether writes to the bound framebuffer are converted to sRGB. The host's switch for that
    /// is left alone, since changing it makes a tiler start a new pass. `stated` is the host's word.
    pub fn encodes_srgb(&self, framebuffer: u32, stated: bool) -> bool {
        let encoding = || {
            self.color_buffer_parameter(framebuffer, glow::FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING)
        };
        (!self.has_srgb_switch || self.is_enabled(glow::FRAMEBUFFER_SRGB))
            && (stated || encoding() == Some(glow::SRGB))
    }

    /// Whether reading RGBA bytes gives the picture, and no GL error. `framebuffer` is bound both ways.
    pub fn can_read_bytes(&self, framebuffer: u32) -> bool {
        let kind =
            self.color_buffer_parameter(framebuffer, glow::FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE);
        let source = self.has_read_buffer.then(|| self.name(glow::READ_BUFFER));
        // ES 2 cannot be asked whether an object holds floats.
        kind.map_or(framebuffer == 0, |it| it == glow::UNSIGNED_NORMALIZED)
            && source.is_none_or(|it| {
                [glow::BACK, glow::BACK_LEFT, glow::FRONT, glow::COLOR_ATTACHMENT0].contains(&it)
            })
            && (framebuffer == 0 || self.name(glow::SAMPLE_BUFFERS) == 0)
    }

    /// The bits of red, green, blue and alpha in the window, if it is bound.
    pub fn window_bits(&self) -> Option<[u32; 4]> {
        const RED_BITS: u32 = 0x0D52;
        if self.name(glow::DRAW_FRAMEBUFFER_BINDING) != 0 || !self.is_framebuffer_complete() {
            return None;
        }
        let bits = |channel| match self.is_es || !self.can_query_attachments {
            true => Some(self.name(RED_BITS + channel)),
            false => {
                self.color_buffer_parameter(0, glow::FRAMEBUFFER_ATTACHMENT_RED_SIZE + channel)
            }
        };
        Some([bits(0)?, bits(1)?, bits(2)?, bits(3)?])
    }
}
