use std::ffi::{CStr, c_char, c_void};

use tilescope::{Input, InputHandle, Overlay, Target};

use crate::boundary::{Growing, contained, misuse, text};

/// The overlay of one surface in one GL context. Use it from one thread at a time.
pub struct tilescope_overlay(Overlay);

/// Offers input to an overlay from any thread. Once its overlay is gone, it takes nothing.
pub struct tilescope_input_handle(InputHandle);

/// Returns the GL function of a name, or NULL, as SDL_GL_GetProcAddress does.
pub type tilescope_loader = Option<unsafe extern "C" fn(name: *const c_char) -> *mut c_void>;

/// What the overlay is drawn into.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_target {
    pub size: u32,
    /// In pixels.
    pub width: u32,
    pub height: u32,
    /// A GL name; 0 is the window.
    pub framebuffer: u32,
    /// Not zero says that it is sRGB. Only OpenGL ES 2 needs this.
    pub srgb: u32,
}

/// Pixels from the surface's bottom left corner, as GL and EGL count.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_rect {
    pub size: u32,
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

pub const TILESCOPE_POINTER_MOVED: u32 = 1;
/// The main button went down.
pub const TILESCOPE_POINTER_DOWN: u32 = 2;
pub const TILESCOPE_POINTER_UP: u32 = 3;
/// The mouse left the window.
pub const TILESCOPE_POINTER_LEFT: u32 = 4;
pub const TILESCOPE_SCROLL: u32 = 5;
pub const TILESCOPE_TOUCH_DOWN: u32 = 6;
pub const TILESCOPE_TOUCH_MOVED: u32 = 7;
pub const TILESCOPE_TOUCH_UP: u32 = 8;
pub const TILESCOPE_TOUCH_CANCELLED: u32 = 9;
pub const TILESCOPE_TEXT: u32 = 10;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct tilescope_input {
    pub size: u32,
    /// One of TILESCOPE_POINTER_*, TILESCOPE_SCROLL, TILESCOPE_TOUCH_* and TILESCOPE_TEXT.
    pub kind: u32,
    /// Pixels from the surface's top left corner, whatever the overlay's rotation.
    pub x: f32,
    pub y: f32,
    /// How far the wheel turned; away from the user is positive.
    pub lines: f32,
    /// A Unicode code point. Backspace, Enter and Escape are their ASCII codes.
    pub character: u32,
    /// Tells one finger from the others.
    pub touch_id: u64,
}

// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_target {
    const FIRST_BYTES: usize = 20;
}
// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_rect {
    const FIRST_BYTES: usize = 20;
}
// SAFETY: it is as that trait says.
unsafe impl Growing for tilescope_input {
    const FIRST_BYTES: usize = 32;
}

impl From<tilescope_target> for Target {
    fn from(it: tilescope_target) -> Self {
        let target = Self::framebuffer(it.framebuffer, it.width, it.height);
        if it.srgb != 0 { target.srgb() } else { target }
    }
}

impl tilescope_input {
    fn to_input(self) -> Option<Input> {
        let Self { x, y, lines, touch_id: id, .. } = self;
        Some(match self.kind {
            TILESCOPE_POINTER_MOVED => Input::PointerMoved { x, y },
            TILESCOPE_POINTER_DOWN => Input::PointerDown { x, y },
            TILESCOPE_POINTER_UP => Input::PointerUp { x, y },
            TILESCOPE_POINTER_LEFT => Input::PointerLeft,
            TILESCOPE_SCROLL => Input::Scroll { x, y, lines },
            TILESCOPE_TOUCH_DOWN => Input::TouchDown { id, x, y },
            TILESCOPE_TOUCH_MOVED => Input::TouchMoved { id, x, y },
            TILESCOPE_TOUCH_UP => Input::TouchUp { id, x, y },
            TILESCOPE_TOUCH_CANCELLED => Input::TouchCancelled { id },
            TILESCOPE_TEXT => Input::Text(char::from_u32(self.character)?),
            _ => return None,
        })
    }
}

fn required<T>(function: &'static str, argument: Option<T>) -> Option<T> {
    if argument.is_none() {
        misuse(function, "an argument is NULL");
    }
    argument
}

/// The overlay contains its own panics, so its methods need no more guarding.
fn inner<'a>(
    function: &'static str,
    overlay: Option<&'a mut tilescope_overlay>,
) -> Option<&'a mut Overlay> {
    required(function, overlay).map(|overlay| &mut overlay.0)
}

/// Makes an overlay, and starts sampling if tilescope_start has not. `loader` is called only here.
/// The same GL context must be current in each begin_frame, draw and destroy, until context_lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_new(loader: tilescope_loader) -> *mut tilescope_overlay {
    required("tilescope_overlay_new", loader).map_or(std::ptr::null_mut(), |loader| {
        // SAFETY: the comment above asks of the caller what `Overlay::new` does.
        let overlay = unsafe { Overlay::new(|name| loader(name.as_ptr()).cast_const()) };
        Box::into_raw(Box::new(tilescope_overlay(overlay)))
    })
}

/// Call this just before drawing anything of a frame: after any resize, and after any wait for a
/// page flip. It returns whether the overlay covers an area in this frame or did in the last, and
/// puts that in `area`, which may be NULL. A host that redraws or presents only part of its surface
/// must include it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_begin_frame(
    overlay: Option<&mut tilescope_overlay>,
    area: *mut tilescope_rect,
) -> bool {
    let rect = inner("tilescope_overlay_begin_frame", overlay).and_then(Overlay::begin_frame);
    let [x, y, width, height] = rect.map_or([0; 4], |it| [it.x, it.y, it.width, it.height]);
    // SAFETY: the header says what the pointer must be.
    unsafe { tilescope_rect { size: 0, x, y, width, height }.write(area) };
    rect.is_some()
}

/// Call this after drawing a frame, just before presenting it. It ends the frame's timing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_draw(
    overlay: Option<&mut tilescope_overlay>,
    target: *const tilescope_target,
) {
    const NAME: &str = "tilescope_overlay_draw";
    // SAFETY: the header says what the pointer must be.
    let target = required(NAME, unsafe { Growing::read(target) });
    if let Some((overlay, target)) = inner(NAME, overlay).zip(target) {
        overlay.draw(target.into());
    }
}

/// Offers an input event. Returns true if the overlay took it, and the host should ignore it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_input(
    overlay: Option<&mut tilescope_overlay>,
    input: *const tilescope_input,
) -> bool {
    const NAME: &str = "tilescope_overlay_input";
    // SAFETY: the header says what the pointer must be.
    let input = required(NAME, unsafe { Growing::read(input) }).and_then(tilescope_input::to_input);
    inner(NAME, overlay).zip(input).is_some_and(|(overlay, input)| overlay.input(input))
}

/// Makes a handle for a toolkit that delivers input on one thread and draws on another.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_overlay_input_handle(
    overlay: Option<&mut tilescope_overlay>,
) -> *mut tilescope_input_handle {
    let handle = inner("tilescope_overlay_input_handle", overlay).map(|it| it.input_handle());
    handle.map_or(std::ptr::null_mut(), |it| Box::into_raw(Box::new(tilescope_input_handle(it))))
}

/// As tilescope_overlay_input. Several threads may use one handle at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_input_handle_input(
    handle: Option<&tilescope_input_handle>,
    input: *const tilescope_input,
) -> bool {
    const NAME: &str = "tilescope_input_handle_input";
    // SAFETY: the header says what the pointer must be.
    let input = required(NAME, unsafe { Growing::read(input) }).and_then(tilescope_input::to_input);
    required(NAME, handle).zip(input).is_some_and(|(handle, input)| handle.0.input(input))
}

/// NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_input_handle_free(handle: *mut tilescope_input_handle) {
    if !handle.is_null() {
        // SAFETY: it came from `tilescope_overlay_input_handle`, and is not used again.
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// Begins a named span of GPU time, with the context current. Blocks nest, and must end within
/// their frame. This does nothing unless the setting gpu_blocks is on. Each end of a block then
/// flushes, so put blocks round whole render passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_begin_gpu_block(
    overlay: Option<&mut tilescope_overlay>,
    name: *const c_char,
) {
    const NAME: &str = "tilescope_overlay_begin_gpu_block";
    // SAFETY: the header says what the pointer must be.
    let name = unsafe { text(NAME, name) };
    if let Some(overlay) = inner(NAME, overlay) {
        // Without a name it still begins, so that its end matches.
        overlay.begin_gpu_block(name.as_deref().unwrap_or("(NULL)"));
    }
}

/// Ends the innermost GPU block. Its time reaches the timeline a few frames later.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_overlay_end_gpu_block(overlay: Option<&mut tilescope_overlay>) {
    if let Some(overlay) = inner("tilescope_overlay_end_gpu_block", overlay) {
        overlay.end_gpu_block();
    }
}

/// Says that the context is lost or gone. It makes no GL call. The history stays, and the next
/// frame sets the overlay up in whichever context is then current.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_overlay_context_lost(overlay: Option<&mut tilescope_overlay>) {
    if let Some(overlay) = inner("tilescope_overlay_context_lost", overlay) {
        overlay.context_lost();
    }
}

/// Says that the app stops drawing on purpose, as in the background. The time until its next frame
/// then counts as neither a frame nor a freeze. It makes no GL call.
#[unsafe(no_mangle)]
pub extern "C" fn tilescope_overlay_pause(overlay: Option<&mut tilescope_overlay>) {
    if let Some(overlay) = inner("tilescope_overlay_pause", overlay) {
        overlay.pause();
    }
}

/// Waits until the next frame can show all that has been recorded. For screenshots and tests.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_wait_for_picture(
    overlay: Option<&mut tilescope_overlay>,
    target: *const tilescope_target,
) {
    const NAME: &str = "tilescope_overlay_wait_for_picture";
    // SAFETY: the header says what the pointer must be.
    let target = required(NAME, unsafe { Growing::read(target) });
    if let Some((overlay, target)) = inner(NAME, overlay).zip(target) {
        overlay.wait_for_picture(target.into());
    }
}

/// Deletes the overlay's GL objects and frees it. If its context is not current, call
/// tilescope_overlay_context_lost first, and no GL call is made. NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_overlay_destroy(overlay: *mut tilescope_overlay) {
    if !overlay.is_null() {
        // SAFETY: it came from `tilescope_overlay_new`, and is not used again.
        contained("tilescope_overlay_destroy", || unsafe { Box::from_raw(overlay) }.0.destroy());
    }
}

/// Looks up a GL or EGL function with `loader`, and returns a timed form of it where there is one.
/// This gives driver calls, draws and uploads per frame, and a software renderer's tiler load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tilescope_timed_proc_address(
    loader: tilescope_loader,
    name: *const c_char,
) -> *mut c_void {
    const NAME: &str = "tilescope_timed_proc_address";
    let Some(loader) = required(NAME, loader.filter(|_| !name.is_null())) else {
        return std::ptr::null_mut();
    };
    // SAFETY: the loader gives functions by their names, and the name is a string.
    let load = || unsafe {
        tilescope::timed_loader(|name| loader(name.as_ptr()).cast_const())(CStr::from_ptr(name))
    };
    contained(NAME, load).cast_mut()
}
