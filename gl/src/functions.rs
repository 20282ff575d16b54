//! The functions that inspections and explanations call, beyond the few in `queries`.

#![allow(unsafe_code, non_snake_case)]

use std::ffi::{CStr, CString, c_char};

use crate::Data;

pub type DebugCallback =
    unsafe extern "system-unwind" fn(u32, u32, u32, u32, i32, *const c_char, Data);
type Describe = unsafe extern "system" fn(u32, u32, i32, *mut i32, *mut i32, *mut u32, *mut c_char);

/// Each of these is `[core, with the suffix of an extension]`. EGL gives a pointer for any name,
/// so only the context's version or extensions say which may be called.
macro_rules! functions {
    ($($name:ident $($suffix:literal)?: $kind:ty;)*) => {
        #[derive(Default)]
        pub struct Functions {
            $(pub $name: [Option<$kind>; 2],)*
        }

        impl Functions {
            /// # Safety
            /// `loader` must return the function of each name, or null.
            #[allow(clippy::missing_transmute_annotations)]
            pub unsafe fn load(mut loader: impl FnMut(&CStr) -> Data) -> Self {
                let mut load = |name: &str, suffix: &str| {
                    let mut find = |suffix| CString::new(format!("gl{name}{suffix}")).map_or(std::ptr::null(), |it| loader(&it));
                    [find(""), if suffix.is_empty() { std::ptr::null() } else { find(suffix) }]
                };
                // SAFETY: each pointer is null, which is `None`, or the function whose type the field has.
                unsafe { Self { $($name: std::mem::transmute(load(stringify!($name), concat!($($suffix)?))),)* } }
            }
        }
    };
}

macro_rules! gl {
    ($($argument:ty),* $(=> $result:ty)?) => { unsafe extern "system" fn($($argument),*) $(-> $result)? };
}

functions! {
    ActiveTexture: gl!(u32);
    AttachShader: gl!(u32, u32);
    BindAttribLocation: gl!(u32, u32, *const c_char);
    BindTexture: gl!(u32, u32);
    Clear: gl!(u32);
    CompileShader: gl!(u32);
    CreateProgram: gl!(=> u32);
    CreateShader: gl!(u32 => u32);
    DebugMessageCallback "KHR": gl!(Option<DebugCallback>, Data);
    DeleteProgram: gl!(u32);
    DeleteShader: gl!(u32);
    Disable: gl!(u32);
    Disablei "EXT": gl!(u32, u32);
    Enable: gl!(u32);
    Enablei "EXT": gl!(u32, u32);
    Finish: gl!();
    GetActiveAttrib: Describe;
    GetActiveUniform: Describe;
    GetActiveUniformBlockName: gl!(u32, u32, i32, *mut i32, *mut c_char);
    GetActiveUniformBlockiv: gl!(u32, u32, u32, *mut i32);
    GetAttribLocation: gl!(u32, *const c_char => i32);
    GetFloatv: gl!(u32, *mut f32);
    GetFramebufferAttachmentParameteriv: gl!(u32, u32, u32, *mut i32);
    GetIntegeri_v: gl!(u32, u32, *mut i32);
    GetObjectLabel "KHR": gl!(u32, u32, i32, *mut i32, *mut c_char);
    GetPointerv "KHR": gl!(u32, *mut Data);
    GetProgramInterfaceiv: gl!(u32, u32, u32, *mut i32);
    GetProgramiv: gl!(u32, u32, *mut i32);
    GetQueryiv "EXT": gl!(u32, u32, *mut i32);
    GetStringi: gl!(u32, u32 => *const c_char);
    GetUniformBlockIndex: gl!(u32, *const c_char => u32);
    GetUniformLocation: gl!(u32, *const c_char => i32);
    GetUniformfv: gl!(u32, i32, *mut f32);
    GetUniformiv: gl!(u32, i32, *mut i32);
    GetVertexAttribPointerv: gl!(u32, u32, *mut Data);
    GetVertexAttribiv: gl!(u32, u32, *mut i32);
    IsBuffer: gl!(u32 => u8);
    IsEnabled: gl!(u32 => u8);
    IsRenderbuffer: gl!(u32 => u8);
    IsTexture: gl!(u32 => u8);
    LinkProgram: gl!(u32);
    ShaderSource: gl!(u32, i32, *const *const c_char, *const i32);
    Uniform1fv: gl!(i32, i32, *const f32);
    Uniform1iv: gl!(i32, i32, *const i32);
    Uniform2fv: gl!(i32, i32, *const f32);
    Uniform2iv: gl!(i32, i32, *const i32);
    Uniform3fv: gl!(i32, i32, *const f32);
    Uniform3iv: gl!(i32, i32, *const i32);
    Uniform4fv: gl!(i32, i32, *const f32);
    Uniform4iv: gl!(i32, i32, *const i32);
    UniformBlockBinding: gl!(u32, u32, u32);
    UniformMatrix2fv: gl!(i32, i32, u8, *const f32);
    UniformMatrix3fv: gl!(i32, i32, u8, *const f32);
    UniformMatrix4fv: gl!(i32, i32, u8, *const f32);
    UseProgram: gl!(u32);
    Viewport: gl!(i32, i32, i32, i32);
    ViewportIndexedf "OES": gl!(u32, f32, f32, f32, f32);
}
