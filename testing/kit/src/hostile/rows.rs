//! The table. Every row runs with its context current, which is all that its calls need.

#![allow(unsafe_op_in_unsafe_fn)]

use glow::HasContext as _;
use glow::{ARRAY_BUFFER, FLOAT, TEXTURE_2D};

use crate::egl::Api;
use crate::gl;

pub const PENDING_ERROR: &str = "a pending error";

pub struct Row {
    pub name: &'static str,
    needs: &'static [&'static str],
    pub apply: unsafe fn(&glow::Context),
    pub forbids_drawing: bool,
}

impl Row {
    pub fn suits(&self, gl: &glow::Context) -> bool {
        let version = gl.version();
        let extensions = gl.supported_extensions();
        let is_legacy = !version.is_embedded && extensions.contains("GL_ARB_compatibility");
        let is_met = |need: &&str| match *need {
            "ES 2" => version.is_embedded && version.major == 2,
            "3" => version.major >= 3,
            "3.2" => (version.major, version.minor) >= (3, 2),
            // After a change of context, ANGLE says that the window's draw buffer is on when it is not.
            "3, but not ANGLE" => version.major >= 3 && !version.vendor_info.contains("ANGLE"),
            "desktop" => !version.is_embedded,
            "legacy" => is_legacy,
            extension => extensions.contains(extension),
        };
        self.needs.is_empty() || self.needs.iter().any(is_met)
    }
}

/// `name, any of these needs => calls`. With `skip`, the overlay must not draw.
macro_rules! table {
    ($($($skip:ident)? $name:literal $(, $need:literal)* => |$gl:pat_param| $calls:expr;)*) => {
        pub const ALL: &[Row] = &[$(Row {
            name: $name,
            needs: &[$($need),*],
            apply: { unsafe fn apply($gl: &glow::Context) { $calls } apply },
            forbids_drawing: !stringify!($($skip)?).is_empty(),
        }),*];
    };
}

static CLIENT_ARRAY: [f32; 6] = [0.25; 6];

table! {
    "nothing" => |_| ();
    "a pending error" => |_| ();
    "a sampler that wants mipmaps, and unit 3 active", "3" => |gl| {
        let sampler = gl.create_sampler().unwrap();
        gl.sampler_parameter_i32(sampler, glow::TEXTURE_MIN_FILTER, glow::LINEAR_MIPMAP_LINEAR as i32);
        gl.bind_sampler(0, Some(sampler));
        gl.active_texture(glow::TEXTURE3);
    };
    "a texture on another active unit" => |gl| {
        gl.active_texture(glow::TEXTURE2);
        texture(gl, 4);
    };
    "a texture and a sampler on every unit", "3" => |gl| {
        let (sampler, picture) = (gl.create_sampler().ok(), Some(texture(gl, 2)));
        for unit in (0..32).rev() {
            gl.active_texture(glow::TEXTURE0 + unit);
            gl.bind_texture(TEXTURE_2D, picture);
            gl.bind_sampler(unit, sampler);
        }
    };
    "a window with no draw buffer", "3, but not ANGLE" => |gl| gl.draw_buffers(&[glow::NONE]);
    "a small bounding box", "GL_OES_primitive_bounding_box" => |_| {
        gl!(PrimitiveBoundingBoxOES(0.0 => f32, 0.0 => f32, 0.0 => f32, 1.0 => f32, 0.5 => f32, 0.5 => f32, 0.5 => f32, 1.0 => f32));
    };
    "framebuffers bound, and a viewport of one pixel" => |gl| {
        framebuffer(gl, glow::FRAMEBUFFER);
        gl.viewport(0, 0, 1, 1);
    };
    "another framebuffer for reading", "3" => |gl| framebuffer(gl, glow::READ_FRAMEBUFFER);
    "an unpack buffer", "3", "GL_NV_pixel_buffer_object" => |gl| buffer(gl, glow::PIXEL_UNPACK_BUFFER, &[0.0; 4]);
    "unpack alignment" => |gl| gl.pixel_store_i32(glow::UNPACK_ALIGNMENT, 8);
    "unpack offsets", "3", "GL_EXT_unpack_subimage" => |gl| {
        gl.pixel_store_i32(glow::UNPACK_ROW_LENGTH, 7);
        gl.pixel_store_i32(glow::UNPACK_SKIP_ROWS, 2);
        gl.pixel_store_i32(glow::UNPACK_SKIP_PIXELS, 3);
    };
    "a buffer for each attribute, and an element buffer" => |gl| {
        for slot in 1..4 {
            buffer(gl, ARRAY_BUFFER, &[0.5; 16]);
            gl.vertex_attrib_pointer_f32(slot, slot as i32, glow::SHORT, true, 8, 2);
            gl.enable_vertex_attrib_array(slot);
        }
        buffer(gl, glow::ELEMENT_ARRAY_BUFFER, &[0.0; 4]);
    };
    "a client array", "ES 2" => |gl| {
        gl.bind_buffer(ARRAY_BUFFER, None);
        gl!(VertexAttribPointer(1 => u32, 2 => i32, FLOAT => u32, 0 => u8, 0 => i32, CLIENT_ARRAY.as_ptr() => *const f32));
        gl.enable_vertex_attrib_array(1);
    };
    "divisors", "3", "GL_EXT_instanced_arrays" => |gl| (0..3).for_each(|slot| gl.vertex_attrib_divisor(slot, 1));
    "a vertex array of its own", "3", "GL_OES_vertex_array_object" => |gl| {
        gl.bind_vertex_array(gl.create_vertex_array().ok());
        buffer(gl, glow::ELEMENT_ARRAY_BUFFER, &[0.0; 4]);
    };
    "no colour written" => |gl| gl.color_mask(false, false, false, false);
    "some colour written" => |gl| gl.color_mask(true, false, true, false);
    "a small scissor box" => |gl| {
        gl.enable(glow::SCISSOR_TEST);
        gl.scissor(1, 2, 3, 4);
    };
    "all faces culled" => |gl| {
        gl.enable(glow::CULL_FACE);
        gl.cull_face(glow::FRONT_AND_BACK);
        gl.front_face(glow::CW);
    };
    "a depth test that fails" => |gl| {
        gl.enable(glow::DEPTH_TEST);
        gl.depth_func(glow::NEVER);
    };
    "a stencil test that fails and writes" => |gl| {
        gl.enable(glow::STENCIL_TEST);
        gl.stencil_func(glow::NEVER, 1, 0xff);
        gl.stencil_op(glow::INCR, glow::INCR, glow::INCR);
    };
    "odd blending" => |gl| {
        gl.enable(glow::BLEND);
        gl.blend_equation_separate(glow::FUNC_REVERSE_SUBTRACT, glow::FUNC_SUBTRACT);
        gl.blend_func_separate(glow::CONSTANT_COLOR, glow::DST_COLOR, glow::ZERO, glow::SRC_ALPHA);
        gl.blend_color(0.1, 0.2, 0.3, 0.4);
        gl.clear_color(0.9, 0.8, 0.7, 0.6);
    };
    "an advanced blend equation", "GL_KHR_blend_equation_advanced" => |gl| gl.blend_equation(0x9294);
    "blending and masks that differ by attachment", "3.2" => |gl| {
        gl.enable_draw_buffer(glow::BLEND, 1);
        gl.blend_func_draw_buffer(1, glow::DST_ALPHA, glow::SRC_COLOR);
        gl.blend_equation_draw_buffer(2, glow::MAX);
        gl.color_mask_draw_buffer(1, false, true, false, true);
    };
    "viewports that differ", "GL_OES_viewport_array", "GL_ARB_viewport_array" => |gl| {
        gl!(ViewportIndexedf(0 => u32, 0.5 => f32, 0.25 => f32, 99.5 => f32, 80.0 => f32));
        gl!(ViewportIndexedf(1 => u32, 5.0 => f32, 6.0 => f32, 7.0 => f32, 8.0 => f32));
        gl!(ScissorIndexed(2 => u32, 5 => i32, 6 => i32, 7 => i32, 8 => i32));
        gl.enable_draw_buffer(glow::SCISSOR_TEST, 1);
    };
    "coverage, offset and no dither" => |gl| {
        [glow::SAMPLE_ALPHA_TO_COVERAGE, glow::SAMPLE_COVERAGE, glow::POLYGON_OFFSET_FILL].iter().for_each(|it| gl.enable(*it));
        gl.sample_coverage(0.0, false);
        gl.disable(glow::DITHER);
    };
    "a sample mask", "3.2" => |gl| gl.enable(glow::SAMPLE_MASK);
    "rasteriser discard and primitive restart", "3" => |gl| {
        gl.enable(glow::RASTERIZER_DISCARD);
        gl.enable(glow::PRIMITIVE_RESTART_FIXED_INDEX);
    };
    "an upper-left clip origin", "GL_EXT_clip_control", "GL_ARB_clip_control" => |gl| match gl.version().is_embedded {
        true => gl!(ClipControlEXT(glow::UPPER_LEFT => u32, glow::ZERO_TO_ONE => u32)),
        false => gl!(ClipControl(glow::UPPER_LEFT => u32, glow::ZERO_TO_ONE => u32)),
    };
    "a clip distance", "desktop", "GL_EXT_clip_cull_distance" => |gl| gl.enable(glow::CLIP_DISTANCE1);
    "no sRGB conversion", "GL_EXT_sRGB_write_control" => |gl| gl.disable(glow::FRAMEBUFFER_SRGB);
    "wireframe, a logic op and a restart index", "desktop" => |gl| {
        gl.polygon_mode(glow::FRONT_AND_BACK, glow::LINE);
        [glow::COLOR_LOGIC_OP, glow::PRIMITIVE_RESTART].iter().for_each(|it| gl.enable(*it));
        gl!(LogicOp(glow::XOR => u32));
        gl!(PrimitiveRestartIndex(2 => u32));
    };
    "an alpha test, and points for back faces", "legacy" => |gl| {
        gl.enable(0x0BC0);
        gl!(AlphaFunc(glow::NEVER => u32, 0.0 => f32));
        gl.polygon_mode(glow::BACK, glow::POINT);
    };
    "no program" => |gl| gl.use_program(None);
    "transform feedback that is running", "3" => |gl| {
        program(gl, true);
        buffer(gl, glow::TRANSFORM_FEEDBACK_BUFFER, &[0.0; 4096]);
        let storage = gl.get_parameter_buffer(glow::TRANSFORM_FEEDBACK_BUFFER_BINDING);
        gl.bind_buffer_base(glow::TRANSFORM_FEEDBACK_BUFFER, 0, storage);
        gl.begin_transform_feedback(glow::TRIANGLES);
    };
    skip "a program that awaits deletion" => |gl| gl.delete_program(gl.get_parameter_program(glow::CURRENT_PROGRAM).unwrap());
    skip "a count of vertices", "GL_ARB_pipeline_statistics_query" => |gl| {
        gl.begin_query(glow::VERTICES_SUBMITTED, gl.create_query().unwrap());
    };
    skip "an occlusion query", "3", "GL_EXT_occlusion_query_boolean" => |gl| {
        gl.begin_query(glow::ANY_SAMPLES_PASSED, gl.create_query().unwrap());
    };
}

/// Sets everything once, as an app that then only draws.
pub unsafe fn set_up_triangle(gl: &glow::Context, api: Api) {
    if api == Api::DesktopCore {
        gl.bind_vertex_array(gl.create_vertex_array().ok());
    }
    program(gl, false);
    texture(gl, 1);
    buffer(gl, ARRAY_BUFFER, &[-0.9, -0.8, 0.9, -0.5, -0.5, 0.9]);
    gl.vertex_attrib_pointer_f32(0, 2, FLOAT, false, 0, 0);
    gl.enable_vertex_attrib_array(0);
}

unsafe fn program(gl: &glow::Context, has_feedback: bool) {
    let vertex = "attribute vec2 a; void main() { gl_Position = vec4(a, 0.0, 1.0); }";
    let fragment = "uniform sampler2D t; void main() { gl_FragColor = texture2D(t, vec2(0.5)); }";
    let program = gl.create_program().unwrap();
    for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
        let shader = gl.create_shader(stage).unwrap();
        gl.shader_source(shader, &format!("#version 100\nprecision mediump float;\n{source}"));
        gl.compile_shader(shader);
        gl.attach_shader(program, shader);
    }
    if has_feedback {
        gl.transform_feedback_varyings(program, &["gl_Position"], glow::INTERLEAVED_ATTRIBS);
    }
    gl.link_program(program);
    gl.use_program(Some(program));
}

unsafe fn texture(gl: &glow::Context, side: i32) -> glow::Texture {
    let (texture, texels) = (gl.create_texture().unwrap(), [200, 30, 60, 255].repeat(16));
    gl.bind_texture(TEXTURE_2D, Some(texture));
    let texels = glow::PixelUnpackData::Slice(Some(&texels));
    gl.tex_image_2d(
        TEXTURE_2D,
        0,
        glow::RGBA as i32,
        side,
        side,
        0,
        glow::RGBA,
        glow::UNSIGNED_BYTE,
        texels,
    );
    texture
}

unsafe fn buffer(gl: &glow::Context, target: u32, values: &[f32]) {
    gl.bind_buffer(target, gl.create_buffer().ok());
    let bytes: Vec<_> = values.iter().flat_map(|value| value.to_ne_bytes()).collect();
    gl.buffer_data_u8_slice(target, &bytes, glow::STATIC_DRAW);
}

unsafe fn framebuffer(gl: &glow::Context, target: u32) {
    gl.bind_framebuffer(target, gl.create_framebuffer().ok());
    gl.framebuffer_texture_2d(target, glow::COLOR_ATTACHMENT0, TEXTURE_2D, Some(texture(gl, 2)), 0);
}
