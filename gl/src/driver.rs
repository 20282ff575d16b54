//! Safe questions and changes of state for the context that is current. They are made inside a GL
//! call of the app's or of the overlay's, and none may raise a GL error.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::sync::Arc;

use crate::Data;
use crate::context::Context;
use crate::features::Features;
use crate::queries::Queries;

/// Calls a function, or gives the default where the driver lacks it. `[form]` picks its name.
macro_rules! call {
    ($driver:expr, $name:ident($($argument:expr),*)) => {
        call!($driver, $name[Some(0)]($($argument),*))
    };
    ($driver:expr, $name:ident[$form:expr]($($argument:expr),*)) => {
        // SAFETY: the context is current, and each pointer goes with room for all that GL may use.
        $form.and_then(|form: usize| $driver.queries.more.$name[form]).map(|it| unsafe { it($($argument),*) }).unwrap_or_default()
    };
}

/// The value of a uniform that is at most a 4×4 matrix.
pub type Floats = [f32; 16];

/// An active attribute, or one element of an active uniform.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: CString,
    pub kind: u32,
    /// Negative for what has none, such as a member of a block.
    pub location: i32,
}

#[derive(Clone)]
pub struct Driver {
    pub context: Arc<Context>,
    pub queries: Arc<Queries>,
    pub features: Arc<Features>,
}

fn text_from(fill: impl FnOnce(i32, *mut std::ffi::c_char)) -> CString {
    let mut bytes = [0u8; 200];
    fill(bytes.len() as i32 - 1, bytes.as_mut_ptr().cast());
    CStr::from_bytes_until_nul(&bytes).unwrap_or_default().into()
}

impl Driver {
    /// `None` for a context that is too old to have programs.
    pub fn new(context: Arc<Context>, queries: Arc<Queries>) -> Option<Self> {
        let features = context.features(&queries);
        let is_whole = features.has_programs && queries.more.GetProgramiv[0].is_some();
        is_whole.then_some(Self { context, queries, features })
    }

    pub fn name(&self, parameter: u32) -> u32 {
        self.queries.bound(parameter)
    }

    pub fn is_enabled(&self, switch: u32) -> bool {
        call!(self, IsEnabled(switch)) != 0
    }

    pub fn switch(&self, switch: u32, on: bool) {
        if on { call!(self, Enable(switch)) } else { call!(self, Disable(switch)) }
    }

    /// Of the first draw buffer.
    pub fn set_blending(&self, on: bool) {
        match self.features.indexed_blending {
            None => self.switch(glow::BLEND, on),
            form if on => call!(self, Enablei[form](glow::BLEND, 0)),
            form => call!(self, Disablei[form](glow::BLEND, 0)),
        }
    }

    pub fn viewport(&self) -> [f32; 4] {
        let mut area = [0.0; 4];
        call!(self, GetFloatv(glow::VIEWPORT, area.as_mut_ptr()));
        area
    }

    pub fn set_viewport(&self, [x, y, width, height]: [f32; 4]) {
        match self.features.indexed_viewports {
            None => call!(self, Viewport(x as i32, y as i32, width as i32, height as i32)),
            form => call!(self, ViewportIndexedf[form](0, x, y, width, height)),
        }
    }

    /// Waits for all that has been drawn.
    pub fn finish(&self) {
        call!(self, Finish());
    }

    /// Makes the driver get the window's next buffer, which may wait for the display.
    pub fn take_buffer(&self) {
        call!(self, Clear(0));
    }

    /// The window must be bound for drawing.
    pub fn window_has(&self, point: u32, bits: u32) -> u32 {
        if self.features.has_window_bits {
            return self.name(bits);
        }
        let get = |parameter| {
            let mut value = 0;
            call!(
                self,
                GetFramebufferAttachmentParameteriv(
                    glow::DRAW_FRAMEBUFFER,
                    point,
                    parameter,
                    &mut value
                )
            );
            value as u32
        };
        let size = if point == glow::DEPTH {
            glow::FRAMEBUFFER_ATTACHMENT_DEPTH_SIZE
        } else {
            glow::FRAMEBUFFER_ATTACHMENT_STENCIL_SIZE
        };
        if get(glow::FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE) == glow::NONE { 0 } else { get(size) }
    }

    pub fn is_counting(&self) -> bool {
        self.features.counting_queries.iter().any(|target| {
            let mut query = 0;
            call!(
                self,
                GetQueryiv[self.features.queries](*target, glow::CURRENT_QUERY, &mut query)
            );
            query != 0
        })
    }

    /// A framebuffer or a program must be bound, or have just been.
    pub fn label(&self, kind: u32, name: u32) -> String {
        let exists = match kind {
            glow::TEXTURE => call!(self, IsTexture(name)) != 0,
            glow::BUFFER => call!(self, IsBuffer(name)) != 0,
            glow::RENDERBUFFER => call!(self, IsRenderbuffer(name)) != 0,
            _ => name != 0,
        };
        let form = self.features.debug.filter(|_| exists);
        let text = text_from(|room, text| {
            call!(self, GetObjectLabel[form](kind, name, room, std::ptr::null_mut(), text))
        });
        text.to_string_lossy().into()
    }

    /// Runs `work` with one texture unit active.
    pub fn on_unit<T>(&self, unit: u32, work: impl FnOnce() -> T) -> T {
        let (before, wanted) = (self.name(glow::ACTIVE_TEXTURE), glow::TEXTURE0 + unit);
        if before == wanted {
            return work();
        }
        call!(self, ActiveTexture(wanted));
        let result = work();
        call!(self, ActiveTexture(before));
        result
    }

    /// One that another context has deleted could not be bound again.
    pub fn is_texture(&self, name: u32) -> bool {
        call!(self, IsTexture(name)) != 0
    }

    pub fn bind_texture(&self, target: u32, name: u32) {
        call!(self, BindTexture(target, name));
    }

    pub fn attribute(&self, index: u32, parameter: u32) -> u32 {
        let mut value = 0;
        call!(self, GetVertexAttribiv(index, parameter, &mut value));
        value as u32
    }

    pub fn attribute_pointer(&self, index: u32) -> Data {
        let mut pointer = std::ptr::null();
        call!(
            self,
            GetVertexAttribPointerv(index, glow::VERTEX_ATTRIB_ARRAY_POINTER, &mut pointer)
        );
        pointer
    }

    pub fn program_value(&self, program: u32, parameter: u32) -> u32 {
        let mut value = 0;
        call!(self, GetProgramiv(program, parameter, &mut value));
        value as u32
    }

    pub fn has_storage_blocks(&self, program: u32) -> bool {
        let (mut count, form) = (0, self.features.has_storage_blocks.then_some(0));
        call!(
            self,
            GetProgramInterfaceiv[form](
                program,
                glow::SHADER_STORAGE_BLOCK,
                glow::ACTIVE_RESOURCES,
                &mut count
            )
        );
        count > 0
    }

    pub fn attributes(&self, program: u32) -> Vec<Variable> {
        let describe = |index| {
            let (mut size, mut kind, none) = (0, 0, std::ptr::null_mut());
            let name = text_from(|room, text| {
                call!(self, GetActiveAttrib(program, index, room, none, &mut size, &mut kind, text))
            });
            let is_built_in = name.to_bytes().starts_with(b"gl_");
            let location = if is_built_in {
                -1
            } else {
                call!(self, GetAttribLocation(program, name.as_ptr()))
            };
            Variable { name, kind, location }
        };
        (0..self.program_value(program, glow::ACTIVE_ATTRIBUTES)).map(describe).collect()
    }

    /// An array gives its first element, and the others if `is_wanted_whole` says so of its type.
    pub fn uniforms(&self, program: u32, is_wanted_whole: impl Fn(u32) -> bool) -> Vec<Variable> {
        let mut all = Vec::new();
        for index in 0..self.program_value(program, glow::ACTIVE_UNIFORMS) {
            let (mut size, mut kind, none) = (0, 0, std::ptr::null_mut());
            let first = text_from(|room, text| {
                call!(
                    self,
                    GetActiveUniform(program, index, room, none, &mut size, &mut kind, text)
                )
            });
            let stem = first.to_str().unwrap_or_default().trim_end_matches("[0]");
            let others = (1..if is_wanted_whole(kind) { size } else { 1 })
                .map(|it| CString::new(format!("{stem}[{it}]")));
            for name in [first.clone()].into_iter().chain(others.flatten()) {
                all.push(Variable { location: self.uniform_location(program, &name), name, kind });
            }
        }
        all
    }

    pub fn uniform_location(&self, program: u32, name: &CStr) -> i32 {
        call!(self, GetUniformLocation(program, name.as_ptr()))
    }

    pub fn uniform_integers(&self, program: u32, location: i32) -> [i32; 16] {
        let mut values = [0; 16];
        call!(self, GetUniformiv(program, location, values.as_mut_ptr()));
        values
    }

    pub fn uniform_floats(&self, program: u32, location: i32) -> Floats {
        let mut values = [0.0; 16];
        call!(self, GetUniformfv(program, location, values.as_mut_ptr()));
        values
    }

    /// Copies a value to the program in use. Returns false for a type that it does not know.
    pub fn copy_uniform(&self, kind: u32, (program, from): (u32, i32), to: i32) -> bool {
        use glow::*;
        let (floats, integers) =
            (self.uniform_floats(program, from), self.uniform_integers(program, from));
        let (floats, integers) = (floats.as_ptr(), integers.as_ptr());
        match kind {
            FLOAT => call!(self, Uniform1fv(to, 1, floats)),
            FLOAT_VEC2 => call!(self, Uniform2fv(to, 1, floats)),
            FLOAT_VEC3 => call!(self, Uniform3fv(to, 1, floats)),
            FLOAT_VEC4 => call!(self, Uniform4fv(to, 1, floats)),
            FLOAT_MAT2 => call!(self, UniformMatrix2fv(to, 1, 0, floats)),
            FLOAT_MAT3 => call!(self, UniformMatrix3fv(to, 1, 0, floats)),
            FLOAT_MAT4 => call!(self, UniformMatrix4fv(to, 1, 0, floats)),
            INT | BOOL | SAMPLER_2D | SAMPLER_CUBE => call!(self, Uniform1iv(to, 1, integers)),
            INT_VEC2 | BOOL_VEC2 => call!(self, Uniform2iv(to, 1, integers)),
            INT_VEC3 | BOOL_VEC3 => call!(self, Uniform3iv(to, 1, integers)),
            INT_VEC4 | BOOL_VEC4 => call!(self, Uniform4iv(to, 1, integers)),
            _ => return false,
        }
        true
    }

    pub fn uniform_blocks(&self, program: u32) -> u32 {
        if self.features.has_uniform_blocks {
            self.program_value(program, glow::ACTIVE_UNIFORM_BLOCKS)
        } else {
            0
        }
    }

    fn block_binding(&self, program: u32, block: u32) -> u32 {
        let mut binding = 0;
        call!(
            self,
            GetActiveUniformBlockiv(program, block, glow::UNIFORM_BLOCK_BINDING, &mut binding)
        );
        binding as u32
    }

    pub fn block_buffer(&self, program: u32, block: u32) -> u32 {
        let (binding, mut name) = (self.block_binding(program, block), 0);
        call!(self, GetIntegeri_v(glow::UNIFORM_BUFFER_BINDING, binding, &mut name));
        name as u32
    }

    /// Gives each block of `to` the binding of its namesake in `from`.
    pub fn copy_block_bindings(&self, from: u32, to: u32) {
        for block in 0..self.uniform_blocks(to) {
            let name = text_from(|room, text| {
                call!(self, GetActiveUniformBlockName(to, block, room, std::ptr::null_mut(), text))
            });
            let namesake = call!(self, GetUniformBlockIndex(from, name.as_ptr()));
            if namesake != glow::INVALID_INDEX {
                let binding = self.block_binding(from, namesake);
                call!(self, UniformBlockBinding(to, block, binding));
            }
        }
    }

    pub fn use_program(&self, program: u32) {
        call!(self, UseProgram(program));
    }

    pub fn delete_program(&self, program: u32) {
        call!(self, DeleteProgram(program));
    }

    pub fn link(&self, [vertex, fragment]: [&str; 2], attributes: &[Variable]) -> Option<u32> {
        let program = call!(self, CreateProgram());
        for (stage, source) in [(glow::VERTEX_SHADER, vertex), (glow::FRAGMENT_SHADER, fragment)] {
            let shader = call!(self, CreateShader(stage));
            call!(self, ShaderSource(shader, 1, &source.as_ptr().cast(), &(source.len() as i32)));
            call!(self, CompileShader(shader));
            call!(self, AttachShader(program, shader));
            call!(self, DeleteShader(shader));
        }
        for it in attributes.iter().filter(|it| it.location >= 0) {
            call!(self, BindAttribLocation(program, it.location as u32, it.name.as_ptr()));
        }
        call!(self, LinkProgram(program));
        let is_linked = self.program_value(program, glow::LINK_STATUS) != 0;
        is_linked.then_some(program).or_else(|| {
            self.delete_program(program);
            None
        })
    }

    /// The debug callback and its data.
    pub fn debug_callback(&self) -> [Data; 2] {
        [glow::DEBUG_CALLBACK_FUNCTION, glow::DEBUG_CALLBACK_USER_PARAM].map(|parameter| {
            let mut pointer = std::ptr::null();
            call!(self, GetPointerv[self.features.debug](parameter, &mut pointer));
            pointer
        })
    }

    /// # Safety
    /// `function` must be null, or a debug callback that takes `data`.
    pub unsafe fn set_debug_callback(&self, [function, data]: [Data; 2]) {
        // SAFETY: the caller has promised this.
        let function = unsafe {
            std::mem::transmute::<Data, Option<crate::functions::DebugCallback>>(function)
        };
        call!(self, DebugMessageCallback[self.features.debug](function, data));
    }
}
