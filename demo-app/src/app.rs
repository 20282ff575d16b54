//! One frame of the demo on OpenGL ES.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::path::Path;

use anyhow::Result;
use tilescope::{Overlay, Target, block, counter};

use crate::gles::Renderer;
use crate::world::World;
use crate::{Scene, screenshot};

pub struct App {
    pub overlay: Overlay,
    pub renderer: Renderer,
    world: World,
}

impl App {
    /// # Safety
    /// A context that `get_proc_address` serves must stay current on this thread.
    pub unsafe fn new(
        get_proc_address: impl Fn(&CStr) -> *const c_void,
        scene: Scene,
        fps: Option<u32>,
    ) -> Result<Self> {
        // SAFETY: the caller has promised what all three need.
        let (overlay, renderer) = unsafe {
            let overlay = Overlay::new(&get_proc_address);
            // Optional: with this loader, the app's GL calls are timed too.
            let loader = tilescope::timed_loader(&get_proc_address);
            (overlay, Renderer::new(loader)?)
        };
        Ok(Self { overlay, renderer, world: World::new(scene, fps)? })
    }

    /// Draws all of a frame. The caller then presents it.
    pub fn frame(&mut self, size_px: [u32; 2], screenshot: Option<&Path>) -> Result<()> {
        let target = Target::window(size_px[0], size_px[1]);
        if screenshot.is_some() {
            self.overlay.wait_for_picture(target);
        }
        self.world.keep_pace();
        self.overlay.begin_frame();

        let moment = self.world.update();
        let triangles = {
            block!("render");
            self.renderer.draw(&mut self.overlay, size_px, &moment)?
        };
        counter!("triangles", triangles);

        self.overlay.draw(target);
        screenshot.map_or(Ok(()), |path| {
            let pixels = self.renderer.read_pixels(size_px);
            screenshot::save(path, size_px, pixels.chunks(4 * size_px[0] as usize).rev())
        })
    }
}
