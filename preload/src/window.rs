//! The overlay of one surface in one context, driven by the app's swaps.

use std::cell::Cell;
use std::time::{Duration, Instant};

use tilescope::internal::{
    Call, advance, around, before_next_drawing, is_repaint_due, repaint, set_opaque,
};
use tilescope::{Overlay, Rect, Target};

use crate::{Data, contained, egl, registry};

/// Asking for a surface's size can be a round trip to the display server.
const SIZE_INTERVAL: Duration = Duration::from_millis(100);
/// As many as a swap chain has.
const BUFFERS: u8 = 4;

thread_local! {
    /// One kind of swap may be built on another.
    static IS_SWAPPING: Cell<bool> = const { Cell::new(false) };
}

pub struct Window {
    overlay: Overlay,
    target: Target,
    measured: Instant,
    has_begun: bool,
    has_repainted: bool,
    /// What the overlay changes in the frame that is being drawn.
    area: Option<Rect>,
    /// The app may not redraw under the overlay, where a translucent one would darken each frame.
    keeps_pixels: bool,
    /// For this many frames, a buffer may hold the overlay where it no longer is.
    stale_buffers: u8,
}

fn measure(display: Data, surface: Data) -> Option<Target> {
    let get = |attribute| egl::surface_attribute(display, surface, attribute);
    let target =
        Target::window(get(egl::WIDTH)?.try_into().ok()?, get(egl::HEIGHT)?.try_into().ok()?);
    Some(if get(egl::GL_COLORSPACE) == Some(egl::GL_COLORSPACE_SRGB) {
        target.srgb()
    } else {
        target
    })
}

impl Window {
    fn new(display: Data, surface: Data) -> Option<Self> {
        let target = measure(display, surface)?;
        crate::on_first_swap();
        Some(Self {
            overlay: egl::new_overlay(),
            target,
            measured: Instant::now(),
            has_begun: false,
            has_repainted: false,
            area: None,
            keeps_pixels: false,
            stale_buffers: 0,
        })
    }

    pub fn into_overlay(self) -> Overlay {
        self.overlay
    }

    fn draw(&mut self, display: Data, surface: Data) -> Option<()> {
        // No drawing call was seen in this frame, or the app's state allowed no repaint in it.
        self.repaint();
        self.has_begun = false;
        // Asking for the size and repainting are both slow, so they go in different frames.
        let patience = if std::mem::take(&mut self.has_repainted) { 2 } else { 1 };
        if self.measured.elapsed() >= patience * SIZE_INTERVAL {
            (self.target, self.measured) = (measure(display, surface)?, Instant::now());
            let behavior = egl::surface_attribute(display, surface, egl::SWAP_BEHAVIOR);
            self.keeps_pixels |= behavior == Some(egl::BUFFER_PRESERVED);
        }
        self.overlay.draw(if self.keeps_pixels { set_opaque(self.target) } else { self.target });
        Some(())
    }

    fn repaint(&mut self) {
        self.begin_frame();
        if is_repaint_due(&self.overlay) {
            repaint(&mut self.overlay);
            self.has_repainted = true;
        }
    }

    /// Makes no GL call, and does nothing after a frame's first time.
    fn begin_frame(&mut self) {
        if std::mem::replace(&mut self.has_begun, true) {
            return;
        }
        let previous = std::mem::replace(&mut self.area, advance(&mut self.overlay));
        let has_moved = previous.is_some() && previous != self.area;
        self.stale_buffers = if has_moved { BUFFERS } else { self.stale_buffers.saturating_sub(1) };
    }

    /// The app's damage and the overlay's, or `None` if the app's will do.
    fn widen(&mut self, damage: &[[i32; 4]]) -> Option<Vec<[i32; 4]>> {
        self.begin_frame();
        // No rectangles means the whole surface.
        if damage.is_empty() {
            return None;
        }
        self.keeps_pixels = true;
        let Rect { x, y, width, height, .. } = self.area?;
        Some([damage, &[[x, y, width, height]]].concat())
    }
}

/// Draws the overlay, and calls `real` with the damage to use in place of the app's.
///
/// Nothing follows the swap: a GL call there makes the driver pick the next buffer too early.
pub fn swap(
    name: &'static str,
    display: Data,
    surface: Data,
    damage: &[[i32; 4]],
    real: impl FnOnce(Option<&[[i32; 4]]>) -> u32,
) -> u32 {
    if IS_SWAPPING.replace(true) {
        return real(None);
    }
    let wider = contained(|| {
        let place = registry::current_window(display, surface)?;
        place.with(|window| {
            if window.is_none() {
                *window = Window::new(display, surface);
            }
            let window = window.as_mut()?;
            let wider = window.widen(damage);
            window.draw(display, surface).and(wider)
        })
    });
    let result = around(name, Call::Swap, || real(wider.as_deref()));
    expect_drawing();
    IS_SWAPPING.set(false);
    result
}

/// Has the overlay repainted in the thread's next clear or draw, where that splits no pass.
pub fn expect_drawing() {
    before_next_drawing(|| {
        contained(|| {
            let (display, surface) = egl::current_surface()?;
            registry::current_window(display, surface)?.with(|it| it.as_mut().map(Window::repaint))
        });
    });
}

/// For `eglSetDamageRegionKHR`: drawing outside that region would make the whole frame undefined.
pub fn widen_damage(display: Data, surface: Data, damage: &[[i32; 4]]) -> Option<Vec<[i32; 4]>> {
    registry::current_window(display, surface)?.with(|window| window.as_mut()?.widen(damage))
}

/// Whether an app that asks for its buffer's age should be told that nothing in it is of use.
pub fn needs_full_repaint(display: Data, surface: Data) -> bool {
    let is_stale = |window: &mut Option<Window>| {
        let window = window.as_mut()?;
        window.keeps_pixels = true;
        window.begin_frame();
        Some(window.stale_buffers > 0)
    };
    !IS_SWAPPING.get()
        && registry::current_window(display, surface).and_then(|it| it.with(is_stale)) == Some(true)
}
