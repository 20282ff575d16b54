//! What one context may be asked without raising an error.

use crate::queries::Queries;

/// Which of a function's two names to call: 0 is the core one.
pub type Form = Option<usize>;

#[derive(Clone, Debug, Default)]
pub struct Features {
    pub version_text: String,
    pub renderer: String,
    pub is_es: bool,
    pub has_programs: bool,
    pub is_version_3: bool,
    /// Whether the window's depth and stencil bits are plain integers.
    pub has_window_bits: bool,
    pub draw_buffers: u32,
    pub has_uniform_blocks: bool,
    pub has_storage_blocks: bool,
    pub has_pack_buffer: bool,
    pub has_multisampled_textures: bool,
    pub debug: Form,
    pub queries: Form,
    /// Those that count pixels or triangles.
    pub counting_queries: Vec<u32>,
    /// Where there are several, the plain calls would overwrite them all.
    pub indexed_blending: Form,
    pub indexed_viewports: Form,
}

impl Features {
    pub fn of_current_context(queries: &Queries) -> Self {
        let (is_es, version) = queries.version();
        let since = |es: [u32; 2], desktop: [u32; 2]| version >= if is_es { es } else { desktop };
        let extensions = queries.extensions(!is_es && version >= [3, 0]);
        let has = |name: &str| extensions.split(' ').any(|it| it.strip_prefix("GL_") == Some(name));
        let form = |is_core: bool, extension: &str| {
            is_core.then_some(0).or(has(extension).then_some(usize::from(is_es)))
        };
        const NEVER: [u32; 2] = [u32::MAX; 2];
        let has_booleans = has("EXT_occlusion_query_boolean");
        let counting_queries = [
            (!is_es, glow::SAMPLES_PASSED),
            (has_booleans || since([3, 0], [3, 3]), glow::ANY_SAMPLES_PASSED),
            (has_booleans || since([3, 0], [4, 3]), glow::ANY_SAMPLES_PASSED_CONSERVATIVE),
            (since([3, 2], [3, 0]), glow::PRIMITIVES_GENERATED),
        ];
        let has_draw_buffers = since([3, 0], [2, 0]) || has("EXT_draw_buffers");
        Self {
            version_text: queries.text(glow::VERSION).into(),
            renderer: queries.text(glow::RENDERER).into(),
            is_es,
            has_programs: version >= [2, 0],
            is_version_3: version >= [3, 0],
            has_window_bits: is_es || version < [3, 0],
            draw_buffers: if has_draw_buffers { queries.bound(glow::MAX_DRAW_BUFFERS) } else { 0 },
            has_uniform_blocks: since([3, 0], [3, 1]),
            has_storage_blocks: since([3, 1], [4, 3])
                || has("ARB_program_interface_query") && has("ARB_shader_storage_buffer_object"),
            has_pack_buffer: since([3, 0], [2, 1]) || has("NV_pixel_buffer_object"),
            has_multisampled_textures: has("EXT_multisampled_render_to_texture"),
            debug: form(since([3, 2], [4, 3]), "KHR_debug"),
            queries: form(since([3, 0], [1, 5]), "EXT_occlusion_query_boolean"),
            counting_queries: counting_queries.iter().filter(|it| it.0).map(|it| it.1).collect(),
            indexed_blending: form(since([3, 2], [3, 0]), "EXT_draw_buffers_indexed"),
            indexed_viewports: form(
                since(NEVER, [4, 1]) || has("ARB_viewport_array"),
                "OES_viewport_array",
            ),
        }
    }

    /// llvmpipe gives none, and only Mesa's other drivers are known to.
    pub fn may_give_statistics(&self) -> bool {
        self.version_text.contains("Mesa") && !self.renderer.contains("llvmpipe")
    }
}
