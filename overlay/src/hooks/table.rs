//! The one table of hooked calls. The timed loader and the injected library both expand it.

/// Passes each row to `$row!` as `[names] (parameters) -> result => the Call that describes it`.
#[doc(hidden)]
#[macro_export]
macro_rules! hooked_calls {
    ($row:ident) => {
        $row!([glDrawArrays] (mode: u32, first: i32, count: i32) => Call::draw(count, 1));
        $row!([glDrawElements] (mode: u32, count: i32, kind: u32, indices: Data) => Call::draw(count, 1));
        $row!([glDrawRangeElements]
            (mode: u32, start: u32, end: u32, count: i32, kind: u32, indices: Data) => Call::draw(count, 1));
        $row!([glDrawArraysInstanced glDrawArraysInstancedEXT glDrawArraysInstancedANGLE glDrawArraysInstancedNV]
            (mode: u32, first: i32, count: i32, copies: i32) => Call::draw(count, copies));
        $row!([glDrawElementsInstanced glDrawElementsInstancedEXT glDrawElementsInstancedANGLE glDrawElementsInstancedNV]
            (mode: u32, count: i32, kind: u32, indices: Data, copies: i32) => Call::draw(count, copies));
        $row!([glDrawElementsBaseVertex glDrawElementsBaseVertexOES glDrawElementsBaseVertexEXT]
            (mode: u32, count: i32, kind: u32, indices: Data, base: i32) => Call::draw(count, 1));
        $row!([glDrawRangeElementsBaseVertex glDrawRangeElementsBaseVertexOES glDrawRangeElementsBaseVertexEXT]
            (mode: u32, start: u32, end: u32, count: i32, kind: u32, indices: Data, base: i32)
            => Call::draw(count, 1));
        $row!([glDrawElementsInstancedBaseVertex glDrawElementsInstancedBaseVertexOES glDrawElementsInstancedBaseVertexEXT]
            (mode: u32, count: i32, kind: u32, indices: Data, copies: i32, base: i32) => Call::draw(count, copies));
        $row!([glDrawArraysInstancedBaseInstance glDrawArraysInstancedBaseInstanceEXT]
            (mode: u32, first: i32, count: i32, copies: i32, base: u32) => Call::draw(count, copies));
        $row!([glDrawElementsInstancedBaseVertexBaseInstance glDrawElementsInstancedBaseVertexBaseInstanceEXT]
            (mode: u32, count: i32, kind: u32, indices: Data, copies: i32, vertex: i32, instance: u32)
            => Call::draw(count, copies));
        // The vertex counts of these lie in memory that is not ours to read.
        $row!([glDrawArraysIndirect] (mode: u32, command: Data) => Call::draw(0, 0));
        $row!([glDrawElementsIndirect] (mode: u32, kind: u32, command: Data) => Call::draw(0, 0));
        $row!([glMultiDrawArrays glMultiDrawArraysEXT]
            (mode: u32, firsts: Data, counts: Data, draws: i32) => Call::draw(0, 0));
        $row!([glMultiDrawElements glMultiDrawElementsEXT]
            (mode: u32, counts: Data, kind: u32, indices: Data, draws: i32) => Call::draw(0, 0));

        $row!([glBindFramebuffer] (target: u32, name: u32) => Call::BindFramebuffer { target, name });
        $row!([glFramebufferTexture2D] (target: u32, point: u32, face: u32, name: u32, level: i32)
            => Call::Attach { target, point, image: Image::Texture(name), level });
        $row!([glFramebufferTexture2DMultisampleEXT glFramebufferTexture2DMultisampleIMG]
            (target: u32, point: u32, face: u32, name: u32, level: i32, samples: i32)
            => Call::Attach { target, point, image: Image::Texture(name), level });
        $row!([glFramebufferRenderbuffer] (target: u32, point: u32, kind: u32, name: u32)
            => Call::Attach { target, point, image: Image::Renderbuffer(name), level: 0 });
        $row!([glRenderbufferStorage] (target: u32, format: u32, width: i32, height: i32)
            => Call::allocate(target, 0, format, [width, height], 0));
        $row!([glRenderbufferStorageMultisample glRenderbufferStorageMultisampleEXT]
            (target: u32, samples: i32, format: u32, width: i32, height: i32)
            => Call::allocate(target, 0, format, [width, height], 0));
        $row!([glTexStorage2D glTexStorage2DEXT] (target: u32, levels: i32, format: u32, width: i32, height: i32)
            => Call::allocate(target, 0, format, [width, height], 0));

        $row!([glTexImage2D]
            (target: u32, level: i32, stored: i32, width: i32, height: i32, border: i32, format: u32, kind: u32, data: Data)
            => Call::allocate(target, level, stored as u32, [width, height],
                texel_bytes(format, kind, [width, height, (!data.is_null()).into()])));
        $row!([glTexSubImage2D]
            (target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Data)
            => Call::Upload(texel_bytes(format, kind, [width, height, 1])));
        $row!([glTexImage3D glTexImage3DOES]
            (target: u32, level: i32, stored: i32, width: i32, height: i32, depth: i32, border: i32, format: u32, kind: u32, data: Data)
            => Call::Upload(if data.is_null() { 0 } else { texel_bytes(format, kind, [width, height, depth]) }));
        $row!([glTexSubImage3D glTexSubImage3DOES]
            (target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, kind: u32, data: Data)
            => Call::Upload(texel_bytes(format, kind, [width, height, depth])));
        $row!([glCompressedTexImage2D]
            (target: u32, level: i32, format: u32, width: i32, height: i32, border: i32, bytes: i32, data: Data)
            => Call::upload(bytes as isize));
        $row!([glCompressedTexSubImage2D]
            (target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, bytes: i32, data: Data)
            => Call::upload(bytes as isize));
        $row!([glCompressedTexImage3D]
            (target: u32, level: i32, format: u32, width: i32, height: i32, depth: i32, border: i32, bytes: i32, data: Data)
            => Call::upload(bytes as isize));
        $row!([glCompressedTexSubImage3D]
            (target: u32, level: i32, x: i32, y: i32, z: i32, width: i32, height: i32, depth: i32, format: u32, bytes: i32, data: Data)
            => Call::upload(bytes as isize));
        $row!([glGenerateMipmap] (target: u32) => Call::Upload(0));
        $row!([glBufferData] (target: u32, bytes: isize, data: Data, usage: u32)
            => Call::upload(if data.is_null() { 0 } else { bytes }));
        $row!([glBufferSubData] (target: u32, offset: isize, bytes: isize, data: Data) => Call::upload(bytes));
        $row!([glMapBufferRange glMapBufferRangeEXT] (target: u32, offset: isize, bytes: isize, access: u32) -> Data
            => Call::map(bytes, access));
        $row!([glReadPixels] (x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, data: Data)
            => Call::ReadBack(texel_bytes(format, kind, [width, height, 1])));

        $row!([glCompileShader] (shader: u32) => Call::Compile);
        $row!([glLinkProgram] (program: u32) => Call::Link(program));
        $row!([glProgramBinary glProgramBinaryOES] (program: u32, format: u32, data: Data, bytes: i32)
            => Call::Link(program));
        $row!([glUseProgram] (program: u32) => Call::UseProgram(program));

        $row!([glFinish] () => Call::Wait);
        $row!([glFenceSync] (condition: u32, flags: u32) -> Data => Call::CreateFence);
        $row!([glClientWaitSync] (fence: Data, flags: u32, timeout_ns: u64) -> u32 => Call::Wait);
        $row!([glWaitSync] (fence: Data, flags: u32, timeout_ns: u64) => Call::Wait);
        $row!([eglCreateSync eglCreateSyncKHR] (display: Data, kind: u32, attributes: Data) -> Data
            => Call::CreateFence);
        $row!([eglClientWaitSync eglClientWaitSyncKHR] (display: Data, fence: Data, flags: i32, timeout_ns: u64) -> i32
            => Call::Wait);

        $row!([glClear] (buffers: u32) => Call::Clear);
        $row!([glClearBufferfv glClearBufferiv glClearBufferuiv] (kind: u32, index: i32, value: Data) => Call::Clear);
        $row!([glClearBufferfi] (kind: u32, index: i32, depth: f32, stencil: i32) => Call::Clear);
        $row!([glInvalidateFramebuffer glDiscardFramebufferEXT] (target: u32, count: i32, points: Data) => Call::Clear);
        $row!([glFlush] () => Call::Flush);
    };
}
