//! The one table of hooked calls. `tests/registry.rs` checks it against the Khronos registry.

#![allow(unsafe_code, unused_variables)]

use std::ffi::CStr;

use crate::Data;
use crate::call::{Call, FOR_DRAWING, FOR_READING, Words, texel_bytes};
use crate::hook::Hook;
use crate::hooks;
use crate::objects::ImageName::{Renderbuffer, Texture};
use crate::objects::Which::{self, Bound, Named};
use crate::queries::Queries;
use crate::thread::pass;

const COMPILE: u32 = 0x1300;

/// An array among a call's arguments. It is empty where GL would refuse the call without reading it.
fn array<'a, T>(start: *const T, length: i32) -> &'a [T] {
    if start.is_null() || !start.is_aligned() || length <= 0 {
        return &[];
    }
    // SAFETY: only rows call this, with what the app has given GL to read during that call.
    unsafe { std::slice::from_raw_parts(start, length as usize) }
}

/// A text among a call's arguments. With a negative length, it ends in a zero.
fn words<'a>(start: Data, length: i32) -> Words<'a> {
    if length >= 0 || start.is_null() {
        return Words(array(start.cast(), length));
    }
    // SAFETY: as for an array.
    Words(unsafe { CStr::from_ptr(start.cast()) }.to_bytes())
}

fn new_buffer<'a>(buffer: Which<u32>, bytes: isize, data: Data, usage: u32) -> Call<'a> {
    /// Room for a few shapes.
    const SMALL_BYTES: isize = 512;
    // Other data may be written again in frames that nothing watches.
    let is_kept = bytes <= SMALL_BYTES && usage == glow::STATIC_DRAW;
    let small = array(data.cast(), if is_kept { bytes.max(0) as i32 } else { 0 });
    Call::NewBuffer { buffer, bytes: bytes.max(0) as u64, is_filled: !data.is_null(), data: small }
}

/// A row is `[core names] [other names] (parameters) -> result => the Call that it means`.
/// The injected library exports the core names. The others are reached by looking them up.
macro_rules! table {
    ($([$($core:ident)*] [$($other:ident)*] ($($argument:ident: $kind:ty),*) $(-> $result:ty)? => $call:expr;)*) => {
        pub static HOOKS: &[&[Hook<Queries>]] = &[$(
            hooks!([$($core)* $($other)*] ($($argument: $kind),*) $(-> $result)?, |site: Queries, real| {
                pass(site, || $call, || real($($argument),*))
            })
        ),*];

        /// Passes each row's names and signature to the macro `$each`.
        #[macro_export]
        macro_rules! signatures {
            ($each:ident) => {
                $($each!([$($core)*] [$($other)*] ($($argument: $kind),*) $(-> $result)?);)*
            };
        }
    };
}

table! {
    // Draws.
    [glDrawArrays] [glDrawArraysEXT] (mode: u32, first: i32, count: i32) => Call::draw_shape(mode, first, count);
    [glDrawElements] [] (mode: u32, count: i32, kind: u32, indices: Data) => Call::draw_shape(mode, -1, count);
    [glDrawRangeElements] [glDrawRangeElementsEXT]
        (mode: u32, start: u32, end: u32, count: i32, kind: u32, indices: Data) => Call::draw(count, 1);
    [glDrawArraysInstanced] [glDrawArraysInstancedEXT glDrawArraysInstancedANGLE glDrawArraysInstancedARB
        glDrawArraysInstancedNV]
        (mode: u32, first: i32, count: i32, copies: i32) => Call::draw(count, copies);
    [glDrawElementsInstanced] [glDrawElementsInstancedEXT glDrawElementsInstancedANGLE glDrawElementsInstancedARB
        glDrawElementsInstancedNV]
        (mode: u32, count: i32, kind: u32, indices: Data, copies: i32) => Call::draw(count, copies);
    [glDrawElementsBaseVertex] [glDrawElementsBaseVertexOES glDrawElementsBaseVertexEXT]
        (mode: u32, count: i32, kind: u32, indices: Data, base: i32) => Call::draw(count, 1);
    [glDrawRangeElementsBaseVertex] [glDrawRangeElementsBaseVertexOES glDrawRangeElementsBaseVertexEXT]
        (mode: u32, start: u32, end: u32, count: i32, kind: u32, indices: Data, base: i32) => Call::draw(count, 1);
    [glDrawElementsInstancedBaseVertex] [glDrawElementsInstancedBaseVertexOES glDrawElementsInstancedBaseVertexEXT]
        (mode: u32, count: i32, kind: u32, indices: Data, copies: i32, base: i32) => Call::draw(count, copies);
    [glDrawArraysInstancedBaseInstance] [glDrawArraysInstancedBaseInstanceEXT]
        (mode: u32, first: i32, count: i32, copies: i32, instance: u32) => Call::draw(count, copies);
    [glDrawElementsInstancedBaseInstance] [glDrawElementsInstancedBaseInstanceEXT]
        (mode: u32, count: i32, kind: u32, indices: Data, copies: i32, instance: u32) => Call::draw(count, copies);
    [glDrawElementsInstancedBaseVertexBaseInstance] [glDrawElementsInstancedBaseVertexBaseInstanceEXT]
        (mode: u32, count: i32, kind: u32, indices: Data, copies: i32, base: i32, instance: u32)
        => Call::draw(count, copies);
    [glMultiDrawArrays] [glMultiDrawArraysEXT] (mode: u32, firsts: Data, counts: *const i32, draws: i32)
        => Call::multi_draw(array(counts, draws));
    [glMultiDrawElements] [glMultiDrawElementsEXT]
        (mode: u32, counts: *const i32, kind: u32, indices: Data, draws: i32)
        => Call::multi_draw(array(counts, draws));
    [glMultiDrawElementsBaseVertex] [glMultiDrawElementsBaseVertexEXT]
        (mode: u32, counts: *const i32, kind: u32, indices: Data, draws: i32, bases: Data)
        => Call::multi_draw(array(counts, draws));

    // Draws of one rectangle.
    [glRectd] [] (left: f64, bottom: f64, right: f64, top: f64) => Call::DRAW_RECTANGLE;
    [glRectf] [] (left: f32, bottom: f32, right: f32, top: f32) => Call::DRAW_RECTANGLE;
    [glRecti] [glRectxOES] (left: i32, bottom: i32, right: i32, top: i32) => Call::DRAW_RECTANGLE;
    [glRects] [] (left: i16, bottom: i16, right: i16, top: i16) => Call::DRAW_RECTANGLE;
    [glRectdv glRectfv glRectiv glRectsv] [glRectxvOES] (corner: Data, opposite: Data) => Call::DRAW_RECTANGLE;
    [] [glDrawTexfOES] (x: f32, y: f32, z: f32, width: f32, height: f32) => Call::DRAW_RECTANGLE;
    [] [glDrawTexiOES glDrawTexxOES] (x: i32, y: i32, z: i32, width: i32, height: i32) => Call::DRAW_RECTANGLE;
    [] [glDrawTexsOES] (x: i16, y: i16, z: i16, width: i16, height: i16) => Call::DRAW_RECTANGLE;
    [] [glDrawTexfvOES glDrawTexivOES glDrawTexsvOES glDrawTexxvOES] (values: Data) => Call::DRAW_RECTANGLE;
    [] [glDrawVkImageNV]
        (image: u64, sampler: u32, x0: f32, y0: f32, x1: f32, y1: f32, z: f32, s0: f32, t0: f32, s1: f32, t1: f32)
        => Call::DRAW_RECTANGLE;
    [glDrawPixels] [] (width: i32, height: i32, format: u32, kind: u32, data: Data) => Call::DRAW_RECTANGLE;
    [glCopyPixels] [] (x: i32, y: i32, width: i32, height: i32, kind: u32) => Call::DRAW_RECTANGLE;
    [glBitmap] [] (width: i32, height: i32, x: f32, y: f32, move_x: f32, move_y: f32, data: Data) => Call::DRAW_RECTANGLE;
    [] [glBitmapxOES] (width: i32, height: i32, x: i32, y: i32, move_x: i32, move_y: i32, data: Data)
        => Call::DRAW_RECTANGLE;

    // Draws whose vertices cannot be counted.
    [glDrawArraysIndirect] [] (mode: u32, command: Data) => Call::DRAW_UNCOUNTED;
    [glDrawElementsIndirect] [] (mode: u32, kind: u32, command: Data) => Call::DRAW_UNCOUNTED;
    [glMultiDrawArraysIndirect] [glMultiDrawArraysIndirectEXT glMultiDrawArraysIndirectAMD]
        (mode: u32, command: Data, draws: i32, stride: i32) => Call::DRAW_UNCOUNTED;
    [glMultiDrawElementsIndirect] [glMultiDrawElementsIndirectEXT glMultiDrawElementsIndirectAMD]
        (mode: u32, kind: u32, command: Data, draws: i32, stride: i32) => Call::DRAW_UNCOUNTED;
    [glMultiDrawArraysIndirectCount] [glMultiDrawArraysIndirectCountARB]
        (mode: u32, command: Data, offset: isize, most: i32, stride: i32) => Call::DRAW_UNCOUNTED;
    [glMultiDrawElementsIndirectCount] [glMultiDrawElementsIndirectCountARB]
        (mode: u32, kind: u32, command: Data, offset: isize, most: i32, stride: i32) => Call::DRAW_UNCOUNTED;
    [glDrawTransformFeedback] [glDrawTransformFeedbackEXT glDrawTransformFeedbackNV] (mode: u32, name: u32)
        => Call::DRAW_UNCOUNTED;
    [glDrawTransformFeedbackInstanced] [glDrawTransformFeedbackInstancedEXT] (mode: u32, name: u32, copies: i32)
        => Call::DRAW_UNCOUNTED;
    [glDrawTransformFeedbackStream] [] (mode: u32, name: u32, stream: u32) => Call::DRAW_UNCOUNTED;
    [glDrawTransformFeedbackStreamInstanced] [] (mode: u32, name: u32, stream: u32, copies: i32)
        => Call::DRAW_UNCOUNTED;
    [] [glDrawMeshTasksNV] (first: u32, count: u32) => Call::DRAW_UNCOUNTED;
    [] [glDrawMeshTasksIndirectNV] (offset: isize) => Call::DRAW_UNCOUNTED;
    [] [glMultiDrawMeshTasksIndirectNV] (offset: isize, draws: i32, stride: i32) => Call::DRAW_UNCOUNTED;
    [] [glMultiDrawMeshTasksIndirectCountNV] (offset: isize, count: isize, most: i32, stride: i32)
        => Call::DRAW_UNCOUNTED;
    [] [glCoverFillPathNV glCoverStrokePathNV] (path: u32, cover: u32) => Call::DRAW_UNCOUNTED;
    [] [glCoverFillPathInstancedNV glCoverStrokePathInstancedNV]
        (count: i32, kind: u32, paths: Data, base: u32, cover: u32, transform: u32, values: Data)
        => Call::DRAW_UNCOUNTED;
    [] [glStencilFillPathNV glStencilStrokePathNV] (path: u32, fill: u32, mask: u32) => Call::DRAW_UNCOUNTED;
    [] [glStencilFillPathInstancedNV glStencilStrokePathInstancedNV]
        (count: i32, kind: u32, paths: Data, base: u32, fill: u32, mask: u32, transform: u32, values: Data)
        => Call::DRAW_UNCOUNTED;
    [] [glStencilThenCoverFillPathNV glStencilThenCoverStrokePathNV] (path: u32, fill: u32, mask: u32, cover: u32)
        => Call::DRAW_UNCOUNTED;
    [] [glStencilThenCoverFillPathInstancedNV glStencilThenCoverStrokePathInstancedNV]
        (count: i32, kind: u32, paths: Data, base: u32, fill: u32, mask: u32, cover: u32, transform: u32, values: Data)
        => Call::DRAW_UNCOUNTED;
    [glEvalMesh1] [] (mode: u32, first: i32, end: i32) => Call::DRAW_UNCOUNTED;
    [glEvalMesh2] [] (mode: u32, first: i32, end: i32, first_row: i32, end_row: i32) => Call::DRAW_UNCOUNTED;
    [glBegin] [] (mode: u32) => Call::BeginVertices;
    [glEnd] [] () => Call::EndVertices;
    [glNewList] [] (name: u32, mode: u32) => Call::OpenList { is_executed: mode != COMPILE };
    [glEndList] [] () => Call::CloseList;
    [glCallList] [] (name: u32) => Call::RunList;
    [glCallLists] [] (count: i32, kind: u32, data: Data) => Call::RunList;

    // State that the overlay must know, and cannot ask for.
    [glBeginConditionalRender] [glBeginConditionalRenderNV] (query: u32, mode: u32) => Call::Condition(Some([query, mode]));
    [glEndConditionalRender] [glEndConditionalRenderNV] () => Call::Condition(None);

    // The other calls that can begin a pass.
    [glClear] [] (mask: u32) => Call::clear(mask);
    [glClearBufferfv glClearBufferiv glClearBufferuiv] [] (kind: u32, index: i32, value: Data)
        => Call::clear_buffer(FOR_DRAWING, kind, index);
    [glClearBufferfi] [] (kind: u32, index: i32, depth: f32, stencil: i32) => Call::clear_buffer(FOR_DRAWING, kind, index);
    [glClearNamedFramebufferfv glClearNamedFramebufferiv glClearNamedFramebufferuiv] []
        (framebuffer: u32, kind: u32, index: i32, value: Data) => Call::clear_buffer(Named(framebuffer), kind, index);
    [glClearNamedFramebufferfi] [] (framebuffer: u32, kind: u32, index: i32, depth: f32, stencil: i32)
        => Call::clear_buffer(Named(framebuffer), kind, index);
    [glInvalidateFramebuffer] [glDiscardFramebufferEXT] (target: u32, count: i32, points: *const u32)
        => Call::Invalidate { framebuffer: Bound(target), points: array(points, count) };
    [glInvalidateNamedFramebufferData] [] (framebuffer: u32, count: i32, points: *const u32)
        => Call::Invalidate { framebuffer: Named(framebuffer), points: array(points, count) };
    // Mesa ignores an invalidate that has an area.
    [glInvalidateSubFramebuffer glInvalidateNamedFramebufferSubData] []
        (target: u32, count: i32, points: Data, x: i32, y: i32, width: i32, height: i32)
        => Call::Invalidate { framebuffer: FOR_DRAWING, points: &[] };
    [glBlitFramebuffer] [glBlitFramebufferANGLE glBlitFramebufferEXT glBlitFramebufferNV]
        (x0: i32, y0: i32, x1: i32, y1: i32, to_x0: i32, to_y0: i32, to_x1: i32, to_y1: i32, mask: u32, filter: u32)
        => Call::blit([FOR_READING, FOR_DRAWING], [to_x0, to_y0, to_x1, to_y1], mask);
    [glBlitNamedFramebuffer] []
        (from: u32, to: u32, x0: i32, y0: i32, x1: i32, y1: i32, to_x0: i32, to_y0: i32, to_x1: i32, to_y1: i32, mask:
        u32, filter: u32)
        => Call::blit([Named(from), Named(to)], [to_x0, to_y0, to_x1, to_y1], mask);

    // Other ways to read what a pass has drawn.
    [glCopyTexSubImage2D glCopyTextureSubImage2D] [glCopyTexSubImage2DEXT]
        (texture: u32, level: i32, to_x: i32, to_y: i32, x: i32, y: i32, width: i32, height: i32) => Call::CopyPixels;
    [glCopyTexSubImage3D glCopyTextureSubImage3D] [glCopyTexSubImage3DEXT glCopyTexSubImage3DOES]
        (texture: u32, level: i32, to_x: i32, to_y: i32, to_z: i32, x: i32, y: i32, width: i32, height: i32)
        => Call::CopyPixels;
    [glCopyImageSubData] [glCopyImageSubDataEXT glCopyImageSubDataOES]
        (from: u32, from_kind: u32, from_level: i32, x: i32, y: i32, z: i32, to: u32, to_kind: u32, to_level: i32,
        to_x: i32, to_y: i32, to_z: i32, width: i32, height: i32, depth: i32) => Call::UnseenReads;
    [glGetTexImage] [] (target: u32, level: i32, format: u32, kind: u32, data: Data) => Call::UnseenReads;
    [glGetTextureImage] [] (name: u32, level: i32, format: u32, kind: u32, size: i32, data: Data) => Call::UnseenReads;
    [glDispatchCompute] [] (x: u32, y: u32, z: u32) => Call::UnseenReads;
    [glDispatchComputeIndirect] [] (offset: isize) => Call::UnseenReads;

    // The names of passes.
    [glPushDebugGroup] [glPushDebugGroupKHR] (source: u32, id: u32, length: i32, text: Data)
        => Call::PushGroup(words(text, length));
    [glPopDebugGroup] [glPopDebugGroupKHR] () => Call::PopGroup;

    // Framebuffers.
    [glBindFramebuffer] [glBindFramebufferEXT glBindFramebufferOES] (target: u32, name: u32)
        => Call::BindFramebuffer { target, name };
    [glDeleteFramebuffers] [glDeleteFramebuffersEXT glDeleteFramebuffersOES] (count: i32, names: *const u32)
        => Call::DeleteFramebuffers(array(names, count));
    [glFramebufferRenderbuffer] [glFramebufferRenderbufferEXT glFramebufferRenderbufferOES]
        (target: u32, point: u32, kind: u32, name: u32) => Call::attach_renderbuffer(Bound(target), point, name);
    [glFramebufferTexture] [glFramebufferTextureARB glFramebufferTextureEXT glFramebufferTextureOES]
        (target: u32, point: u32, name: u32, level: i32) => Call::attach_texture(Bound(target), point, name, level);
    [glFramebufferTexture1D glFramebufferTexture2D] [glFramebufferTexture1DEXT glFramebufferTexture2DEXT
        glFramebufferTexture2DOES]
        (target: u32, point: u32, face: u32, name: u32, level: i32)
        => Call::attach_face(Bound(target), point, name, level, face);
    [glFramebufferTexture3D] [glFramebufferTexture3DEXT glFramebufferTexture3DOES glFramebufferTexture2DMultisampleEXT
        glFramebufferTexture2DMultisampleIMG]
        (target: u32, point: u32, face: u32, name: u32, level: i32, layer_or_samples: i32)
        => Call::attach_face(Bound(target), point, name, level, face);
    [glFramebufferTextureLayer] [glFramebufferTextureLayerARB glFramebufferTextureLayerEXT glFramebufferTextureFaceARB]
        (target: u32, point: u32, name: u32, level: i32, layer: i32)
        => Call::attach_layer(Bound(target), point, name, level, layer);
    [glNamedFramebufferRenderbuffer] [glNamedFramebufferRenderbufferEXT]
        (framebuffer: u32, point: u32, kind: u32, name: u32)
        => Call::attach_renderbuffer(Named(framebuffer), point, name);
    [glNamedFramebufferTexture] [glNamedFramebufferTextureEXT] (framebuffer: u32, point: u32, name: u32, level: i32)
        => Call::attach_texture(Named(framebuffer), point, name, level);
    [] [glNamedFramebufferTexture1DEXT glNamedFramebufferTexture2DEXT]
        (framebuffer: u32, point: u32, face: u32, name: u32, level: i32)
        => Call::attach_face(Named(framebuffer), point, name, level, face);
    [] [glNamedFramebufferTexture3DEXT] (framebuffer: u32, point: u32, face: u32, name: u32, level: i32, layer: i32)
        => Call::attach_layer(Named(framebuffer), point, name, level, layer);
    [glNamedFramebufferTextureLayer] [glNamedFramebufferTextureLayerEXT glNamedFramebufferTextureFaceEXT]
        (framebuffer: u32, point: u32, name: u32, level: i32, layer: i32)
        => Call::attach_layer(Named(framebuffer), point, name, level, layer);
    [] [glFramebufferTexture2DDownsampleIMG]
        (target: u32, point: u32, face: u32, name: u32, level: i32, x: i32, y: i32)
        => Call::attach_face(Bound(target), point, name, level, face);
    [] [glFramebufferTextureLayerDownsampleIMG]
        (target: u32, point: u32, name: u32, level: i32, layer: i32, x: i32, y: i32)
        => Call::attach_layer(Bound(target), point, name, level, layer);
    [] [glFramebufferTextureMultiviewOVR] (target: u32, point: u32, name: u32, level: i32, layer: i32, views: i32)
        => Call::attach_layer(Bound(target), point, name, level, layer);
    [] [glFramebufferTextureMultisampleMultiviewOVR]
        (target: u32, point: u32, name: u32, level: i32, samples: i32, layer: i32, views: i32)
        => Call::attach_layer(Bound(target), point, name, level, layer);

    // Storage with no data.
    [glRenderbufferStorage] [glRenderbufferStorageEXT glRenderbufferStorageOES]
        (target: u32, stored: u32, width: i32, height: i32) => Call::new_image(Bound(target), stored, [width, height]);
    [glNamedRenderbufferStorage] [glNamedRenderbufferStorageEXT] (name: u32, stored: u32, width: i32, height: i32)
        => Call::new_image(Named(Renderbuffer(name)), stored, [width, height]);
    [glRenderbufferStorageMultisample] [glRenderbufferStorageMultisampleANGLE glRenderbufferStorageMultisampleAPPLE
        glRenderbufferStorageMultisampleEXT glRenderbufferStorageMultisampleIMG glRenderbufferStorageMultisampleNV]
        (target: u32, samples: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Bound(target), stored, [width, height]).samples(samples);
    [glNamedRenderbufferStorageMultisample] [glNamedRenderbufferStorageMultisampleEXT]
        (name: u32, samples: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Named(Renderbuffer(name)), stored, [width, height]).samples(samples);
    [] [glRenderbufferStorageMultisampleAdvancedAMD]
        (target: u32, samples: i32, kept: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Bound(target), stored, [width, height]).samples(samples);
    [] [glNamedRenderbufferStorageMultisampleAdvancedAMD glNamedRenderbufferStorageMultisampleCoverageEXT]
        (name: u32, samples: i32, kept: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Named(Renderbuffer(name)), stored, [width, height]).samples(samples);
    [glTexStorage2D] [glTexStorage2DEXT] (target: u32, levels: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels);
    [glTextureStorage2D] [] (name: u32, levels: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels);
    [] [glTextureStorage2DEXT] (name: u32, target: u32, levels: i32, stored: u32, width: i32, height: i32)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels);
    [] [glTexStorageMem2DEXT] (target: u32, levels: i32, stored: u32, width: i32, height: i32, memory: u32, place: u64)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels);
    [] [glTextureStorageMem2DEXT]
        (name: u32, levels: i32, stored: u32, width: i32, height: i32, memory: u32, place: u64)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels);
    [glTexStorage3D] [glTexStorage3DEXT] (target: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels).layers(depth);
    [glTextureStorage3D] [] (name: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels).layers(depth);
    [] [glTextureStorage3DEXT] (name: u32, target: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels).layers(depth);
    [] [glTexStorageMem3DEXT]
        (target: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32, memory: u32, place: u64)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels).layers(depth);
    [] [glTextureStorageMem3DEXT]
        (name: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32, memory: u32, place: u64)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).levels(levels).layers(depth);
    [glTexStorage2DMultisample glTexImage2DMultisample] []
        (target: u32, samples: i32, stored: u32, width: i32, height: i32, fixed: u8)
        => Call::new_image(Bound(target), stored, [width, height]).samples(samples);
    [glTextureStorage2DMultisample] [] (name: u32, samples: i32, stored: u32, width: i32, height: i32, fixed: u8)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).samples(samples);
    [] [glTextureStorage2DMultisampleEXT]
        (name: u32, target: u32, samples: i32, stored: u32, width: i32, height: i32, fixed: u8)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).samples(samples);
    [] [glTexStorageMem2DMultisampleEXT]
        (target: u32, samples: i32, stored: u32, width: i32, height: i32, fixed: u8, memory: u32, place: u64)
        => Call::new_image(Bound(target), stored, [width, height]).samples(samples);
    [] [glTextureStorageMem2DMultisampleEXT]
        (name: u32, samples: i32, stored: u32, width: i32, height: i32, fixed: u8, memory: u32, place: u64)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).samples(samples);
    [glTexStorage3DMultisample glTexImage3DMultisample] [glTexStorage3DMultisampleOES]
        (target: u32, samples: i32, stored: u32, width: i32, height: i32, depth: i32, fixed: u8)
        => Call::new_image(Bound(target), stored, [width, height]).layers(depth).samples(samples);
    [glTextureStorage3DMultisample] []
        (name: u32, samples: i32, stored: u32, width: i32, height: i32, depth: i32, fixed: u8)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).layers(depth).samples(samples);
    [] [glTextureStorage3DMultisampleEXT]
        (name: u32, target: u32, samples: i32, stored: u32, width: i32, height: i32, depth: i32, fixed: u8)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).layers(depth).samples(samples);
    [] [glTexStorageMem3DMultisampleEXT]
        (target: u32, samples: i32, stored: u32, width: i32, height: i32, depth: i32, fixed: u8, memory: u32, place:
        u64)
        => Call::new_image(Bound(target), stored, [width, height]).layers(depth).samples(samples);
    [] [glTextureStorageMem3DMultisampleEXT]
        (name: u32, samples: i32, stored: u32, width: i32, height: i32, depth: i32, fixed: u8, memory: u32, place: u64)
        => Call::new_image(Named(Texture(name)), stored, [width, height]).layers(depth).samples(samples);
    [] [glTexStorageAttribs2DEXT] (target: u32, levels: i32, stored: u32, width: i32, height: i32, attributes: Data)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels);
    [] [glTexStorageAttribs3DEXT]
        (target: u32, levels: i32, stored: u32, width: i32, height: i32, depth: i32, attributes: Data)
        => Call::new_image(Bound(target), stored, [width, height]).levels(levels).layers(depth);
    [glCopyTexImage2D] [glCopyTexImage2DEXT]
        (target: u32, level: i32, stored: u32, x: i32, y: i32, width: i32, height: i32, border: i32)
        => Call::new_level(Bound(target), level, stored, [width, height]).copied();
    [] [glCopyTextureImage2DEXT]
        (name: u32, target: u32, level: i32, stored: u32, x: i32, y: i32, width: i32, height: i32, border: i32)
        => Call::new_level(Named(Texture(name)), level, stored, [width, height]).copied();
    [] [glEGLImageTargetTexture2DOES glEGLImageTargetRenderbufferStorageOES] (target: u32, image: Data)
        => Call::new_image(Bound(target), 0, [0, 0]);
    [] [glEGLImageTargetTexStorageEXT] (target: u32, image: Data, attributes: Data)
        => Call::new_image(Bound(target), 0, [0, 0]);
    [] [glEGLImageTargetTextureStorageEXT] (name: u32, image: Data, attributes: Data)
        => Call::new_image(Named(Texture(name)), 0, [0, 0]);
    [glDeleteTextures] [glDeleteTexturesEXT] (count: i32, names: *const u32)
        => Call::DeleteImages(Texture, array(names, count));
    [glDeleteRenderbuffers] [glDeleteRenderbuffersEXT glDeleteRenderbuffersOES] (count: i32, names: *const u32)
        => Call::DeleteImages(Renderbuffer, array(names, count));

    // Uploads to textures.
    [glTexImage1D] []
        (target: u32, level: i32, stored: u32, width: i32, border: i32, format: u32, kind: u32, data: Data)
        => Call::NEW_TEXELS.filled(texel_bytes(format, kind, [width, 1, 1]), data);
    [] [glTextureImage1DEXT]
        (name: u32, target: u32, level: i32, stored: u32, width: i32, border: i32, format: u32, kind: u32, data: Data)
        => Call::NEW_TEXELS.filled(texel_bytes(format, kind, [width, 1, 1]), data);
    [] [glMultiTexImage1DEXT]
        (unit: u32, target: u32, level: i32, stored: u32, width: i32, border: i32, format: u32, kind: u32, data: Data)
        => Call::NEW_TEXELS.filled(texel_bytes(format, kind, [width, 1, 1]), data);
    [glTexSubImage1D glTextureSubImage1D] [glTexSubImage1DEXT]
        (texture: u32, level: i32, x: i32, width: i32, format: u32, kind: u32, data: Data)
        => Call::upload_texels(format, kind, [width, 1, 1]);
    [] [glTextureSubImage1DEXT glMultiTexSubImage1DEXT]
        (texture: u32, target: u32, level: i32, x: i32, width: i32, format: u32, kind: u32, data: Data)
        => Call::upload_texels(format, kind, [width, 1, 1]);
    [glCompressedTexImage1D] [glCompressedTexImage1DARB]
        (target: u32, level: i32, stored: u32, width: i32, border: i32, size: i32, data: Data)
        => Call::NEW_TEXELS.compressed(size, data);
    [] [glCompressedTextureImage1DEXT glCompressedMultiTexImage1DEXT]
        (texture: u32, target: u32, level: i32, stored: u32, width: i32, border: i32, size: i32, data: Data)
        => Call::NEW_TEXELS.compressed(size, data);
    [glCompressedTexSubImage1D glCompressedTextureSubImage1D] [glCompressedTexSubImage1DARB]
        (texture: u32, level: i32, x: i32, width: i32, format: u32, size: i32, data: Data)
        => Call::upload(size as isize);
    [] [glCompressedTextureSubImage1DEXT glCompressedMultiTexSubImage1DEXT]
        (texture: u32, target: u32, level: i32, x: i32, width: i32, format: u32, size: i32, data: Data)
        => Call::upload(size as isize);
    [glTexImage2D] []
        (target: u32, level: i32, stored: u32, width: i32, height: i32, border: i32, format: u32, kind: u32, data: Data)
        => Call::new_level(Bound(target), level, stored, [width, height]).typed(format, kind)
            .filled(texel_bytes(format, kind, [width, height, 1]), data);
    [] [glTextureImage2DEXT]
        (name: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, border: i32, format: u32, kind: u32,
        data: Data)
        => Call::new_level(Named(Texture(name)), level, stored, [width, height]).typed(format, kind)
            .filled(texel_bytes(format, kind, [width, height, 1]), data);
    [] [glMultiTexImage2DEXT]
        (unit: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, border: i32, format: u32, kind: u32,
        data: Data)
        => Call::NEW_TEXELS.filled(texel_bytes(format, kind, [width, height, 1]), data);
    [glTexSubImage2D] [glTexSubImage2DEXT]
        (target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Data)
        => Call::upload_texels(format, kind, [width, height, 1]).to(Bound(target));
    [glTextureSubImage2D] []
        (name: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Data)
        => Call::upload_texels(format, kind, [width, height, 1]).to(Named(Texture(name)));
    [] [glTextureSubImage2DEXT glMultiTexSubImage2DEXT]
        (texture: u32, target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data:
        Data)
        => Call::upload_texels(format, kind, [width, height, 1]);
    [glCompressedTexImage2D] [glCompressedTexImage2DARB]
        (target: u32, level: i32, stored: u32, width: i32, height: i32, border: i32, size: i32, data: Data)
        => Call::new_level(Bound(target), level, stored, [width, height]).compressed(size, data);
    [] [glCompressedTextureImage2DEXT glCompressedMultiTexImage2DEXT]
        (texture: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, border: i32, size: i32, data:
        Data)
        => Call::NEW_TEXELS.compressed(size, data);
    [glCompressedTexSubImage2D glCompressedTextureSubImage2D] [glCompressedTexSubImage2DARB]
        (texture: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, size: i32, data: Data)
        => Call::upload(size as isize);
    [] [glCompressedTextureSubImage2DEXT glCompressedMultiTexSubImage2DEXT]
        (texture: u32, target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, size: i32, data:
        Data)
        => Call::upload(size as isize);
    [glTexImage3D] [glTexImage3DEXT glTexImage3DOES]
        (target: u32, level: i32, stored: u32, width: i32, height: i32, depth: i32, border: i32, format: u32, kind: u32,
        data: Data)
        => Call::new_level(Bound(target), level, stored, [width, height]).layers(depth).typed(format, kind)
            .filled(texel_bytes(format, kind, [width, height, depth]), data);
    [] [glTextureImage3DEXT]
        (name: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, depth: i32, border: i32, format: u32,
        kind: u32, data: Data)
        => Call::new_level(Named(Texture(name)), level, stored, [width, height]).layers(depth).typed(format, kind)
            .filled(texel_bytes(format, kind, [width, height, depth]), data);
    [] [glMultiTexImage3DEXT]
        (unit: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, depth: i32, border: i32, format: u32,
        kind: u32, data: Data)
        => Call::NEW_TEXELS.filled(texel_bytes(format, kind, [width, height, depth]), data);
    [glTexSubImage3D] [glTexSubImage3DEXT glTexSubImage3DOES]
        (target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, kind: u32,
        data: Data)
        => Call::upload_texels(format, kind, [width, height, depth]).to(Bound(target));
    [glTextureSubImage3D] []
        (texture: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, kind: u32,
        data: Data)
        => Call::upload_texels(format, kind, [width, height, depth]);
    [] [glTextureSubImage3DEXT glMultiTexSubImage3DEXT]
        (texture: u32, target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format:
        u32, kind: u32, data: Data)
        => Call::upload_texels(format, kind, [width, height, depth]);
    [glCompressedTexImage3D] [glCompressedTexImage3DARB glCompressedTexImage3DOES]
        (target: u32, level: i32, stored: u32, width: i32, height: i32, depth: i32, border: i32, size: i32, data: Data)
        => Call::new_level(Bound(target), level, stored, [width, height]).layers(depth).compressed(size, data);
    [] [glCompressedTextureImage3DEXT glCompressedMultiTexImage3DEXT]
        (texture: u32, target: u32, level: i32, stored: u32, width: i32, height: i32, depth: i32, border: i32, size:
        i32, data: Data)
        => Call::NEW_TEXELS.compressed(size, data);
    [glCompressedTexSubImage3D glCompressedTextureSubImage3D] [glCompressedTexSubImage3DARB
        glCompressedTexSubImage3DOES]
        (texture: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, size: i32,
        data: Data)
        => Call::upload(size as isize);
    [] [glCompressedTextureSubImage3DEXT glCompressedMultiTexSubImage3DEXT]
        (texture: u32, target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format:
        u32, size: i32, data: Data)
        => Call::upload(size as isize);
    [glGenerateMipmap] [glGenerateMipmapEXT glGenerateMipmapOES] (target: u32) => Call::GenerateMipmap(Bound(target));
    [glGenerateTextureMipmap] [] (name: u32) => Call::GenerateMipmap(Named(Texture(name)));

    // Buffers.
    [glBufferData glBufferStorage] [glBufferDataARB glBufferStorageEXT]
        (target: u32, bytes: isize, data: Data, usage: u32) => new_buffer(Bound(target), bytes, data, usage);
    [glNamedBufferData glNamedBufferStorage] [glNamedBufferDataEXT glNamedBufferStorageEXT]
        (name: u32, bytes: isize, data: Data, usage: u32) => new_buffer(Named(name), bytes, data, usage);
    [glBufferSubData] [glBufferSubDataARB] (target: u32, offset: isize, bytes: isize, data: Data)
        => Call::write_buffer(Bound(target), offset, bytes);
    [glNamedBufferSubData] [glNamedBufferSubDataEXT] (name: u32, offset: isize, bytes: isize, data: Data)
        => Call::write_buffer(Named(name), offset, bytes);
    [glDeleteBuffers] [glDeleteBuffersARB] (count: i32, names: *const u32) => Call::DeleteBuffers(array(names, count));
    [glMapBuffer] [glMapBufferARB glMapBufferOES] (target: u32, access: u32) -> Data
        => Call::map_whole(Bound(target), access);
    [glMapNamedBuffer] [glMapNamedBufferEXT] (name: u32, access: u32) -> Data => Call::map_whole(Named(name), access);
    [glMapBufferRange] [glMapBufferRangeEXT] (target: u32, offset: isize, bytes: isize, access: u32) -> Data
        => Call::map_range(Bound(target), offset, bytes, access);
    [glMapNamedBufferRange] [glMapNamedBufferRangeEXT] (name: u32, offset: isize, bytes: isize, access: u32) -> Data
        => Call::map_range(Named(name), offset, bytes, access);
    [glFlushMappedBufferRange glFlushMappedNamedBufferRange] [glFlushMappedBufferRangeEXT
        glFlushMappedNamedBufferRangeEXT]
        (buffer: u32, offset: isize, bytes: isize) => Call::upload(bytes);

    // Read-backs.
    [glReadPixels] [] (x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Data)
        => Call::read_back(format, kind, [width, height]);
    [glReadnPixels] [glReadnPixelsARB glReadnPixelsEXT glReadnPixelsKHR]
        (x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, size: i32, data: Data)
        => Call::read_back(format, kind, [width, height]);

    // Programs.
    [glCompileShader] [] (shader: u32) => Call::Compile;
    [glLinkProgram] [] (program: u32) => Call::Link(program);
    [glProgramBinary] [glProgramBinaryOES] (program: u32, format: u32, data: Data, size: i32) => Call::Link(program);
    [glUseProgram] [] (program: u32) => Call::UseProgram(program);
    [glDeleteProgram] [] (program: u32) => Call::DeleteProgram(program);

    // Waits and fences.
    [glFlush] [] () => Call::Flush;
    [glFinish] [] () => Call::Finish;
    [glFenceSync] [] (condition: u32, flags: u32) -> Data => Call::CreateFence { is_egl: false };
    [glClientWaitSync] [] (fence: Data, flags: u32, timeout_ns: u64) -> u32 => Call::wait(fence, timeout_ns);
    [glWaitSync] [] (fence: Data, flags: u32, timeout_ns: u64) => Call::Wait { fence: None };
    [eglCreateSync] [eglCreateSyncKHR] (display: Data, kind: u32, attributes: Data) -> Data
        => Call::CreateFence { is_egl: true };
    [eglClientWaitSync] [eglClientWaitSyncKHR] (display: Data, fence: Data, flags: i32, timeout_ns: u64) -> i32
        => Call::wait(fence, timeout_ns);

    // For linked apps. The injected library has hooks of its own for these.
    [] [eglSwapBuffers] (display: Data, surface: Data) -> u32 => Call::Swap;
    [] [eglSwapBuffersWithDamageKHR eglSwapBuffersWithDamageEXT]
        (display: Data, surface: Data, rects: Data, count: i32) -> u32 => Call::Swap;
    [] [eglMakeCurrent] (display: Data, draw: Data, read: Data, context: Data) -> u32 => Call::SwitchContext;
}
