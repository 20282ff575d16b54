//! What the hooks know of a surface that the app presents.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;

use crate::counts::{Tally, UNCLAIMED};
use crate::lock;
use crate::objects::{Storage, new_id};

/// The ids of a window's colour and of its depth.
pub(crate) struct Images(pub [u32; 2]);

impl Default for Images {
    fn default() -> Self {
        Self([new_id(), new_id()])
    }
}

/// Framebuffer 0, and the owner of frames, in whichever contexts draw to it.
#[derive(Default)]
pub struct Window {
    pub(crate) storage: Mutex<Storage>,
    pub(crate) images: Images,
    /// The tracker of the thread that presented it last, or 0.
    pub(crate) presenter: AtomicU64,
    /// What was drawn for its next frame before the thread turned to another window.
    pub(crate) set_aside: Tally,
}

impl Drop for Window {
    /// It will have no next frame, so that of any window takes what was drawn for it.
    fn drop(&mut self) {
        UNCLAIMED.add(self.set_aside.take());
    }
}

impl Window {
    /// `bits` are those of red, green, blue and alpha. Draws show this from the next frame on.
    pub fn describe(&self, size_px: [u32; 2], bits: Option<[u32; 4]>) {
        let format = match bits {
            Some([8, 8, 8, 8]) => glow::RGBA8,
            Some([8, 8, 8, 0]) => glow::RGB8,
            Some([5, 6, 5, 0]) => glow::RGB565,
            Some([10, 10, 10, _]) => glow::RGB10_A2,
            _ => 0,
        };
        *lock(&self.storage) = Storage { size_px, format };
    }
}
