//! A scene with the mistakes that Tilescope gives advice on. Each `if` below is one, or its mend.

use anyhow::{Error, Result};
use glow::{HasContext as _, TEXTURE_2D};

use super::{Mesh, Offscreen, Renderer, Uniforms, link, texture, upload};
use crate::city;
use crate::scene::{Mistake, Moment};

const FOAM_PX: i32 = 64;

pub(super) struct Wasteful {
    dear_water: glow::Program,
    lean_water: glow::Program,
    vignette: glow::Program,
    flood: Mesh,
    foam: glow::Texture,
    target: Option<(Offscreen, [i32; 2])>,
}

impl Wasteful {
    fn new(gl: &glow::Context) -> Result<Self> {
        let water = |name, waves| {
            let fragment = format!("#define WAVES {waves}\n{}", shader!("water.frag"));
            link(gl, name, shader!("water.vert"), &fragment)
        };
        // SAFETY: the context is current.
        let buffer = unsafe { gl.create_buffer().map_err(Error::msg)? };
        Ok(Self {
            dear_water: water("water", 96)?,
            lean_water: water("lean water", 3)?,
            vignette: link(gl, "vignette", shader!("screen.vert"), shader!("vignette.frag"))?,
            flood: upload(gl, buffer, &city::water(), glow::STATIC_DRAW),
            foam: texture(gl, "foam", [FOAM_PX; 2], glow::LINEAR, glow::REPEAT)?,
            target: None,
        })
    }

    fn target(&mut self, gl: &glow::Context, size_px: [i32; 2]) -> Result<Offscreen> {
        self.target.take_if(|it| it.1 != size_px).into_iter().for_each(|it| it.0.delete(gl));
        Ok(match self.target {
            Some((target, _)) => target,
            None => self.target.insert((Offscreen::new(gl, "scene", size_px)?, size_px)).0,
        })
    }

    fn stir_foam(&self, gl: &glow::Context, seconds: f32) {
        use glow::{RGBA, UNSIGNED_BYTE};
        let level = |texel| 127.0 + 127.0 * (seconds + 40.0 * city::noise(texel)).sin();
        let rgba = Vec::from_iter((0..FOAM_PX * FOAM_PX).flat_map(|it| [level(it) as u8; 4]));
        // SAFETY: the context is current, and the pixels fill the area.
        unsafe {
            gl.bind_texture(TEXTURE_2D, Some(self.foam));
            let pixels = glow::PixelUnpackData::Slice(Some(&rgba));
            gl.tex_sub_image_2d(TEXTURE_2D, 0, 0, 0, FOAM_PX, FOAM_PX, RGBA, UNSIGNED_BYTE, pixels);
        }
    }
}

impl Renderer {
    /// The shadow pass has been drawn. Returns the number of triangles.
    pub(super) fn draw_wastefully(
        &self,
        size_px: [i32; 2],
        moment: &Moment,
        lit: &Uniforms<'_>,
    ) -> Result<i32> {
        let (gl, makes) = (&self.gl, |mistake| moment.mistakes.contains(&mistake));
        let mut kept = self.wasteful.borrow_mut();
        let own = match &mut *kept {
            Some(own) => own,
            missing => missing.insert(Wasteful::new(gl)?),
        };
        let target = own.target(gl, size_px)?;
        let water = if makes(Mistake::DearWater) { own.dear_water } else { own.lean_water };
        let mut triangles = 0;
        // SAFETY: the context is current.
        unsafe {
            if makes(Mistake::Stall) {
                gl.finish();
            }
            if !makes(Mistake::BusyWrite) {
                own.stir_foam(gl, moment.seconds);
            }
            self.begin_pass(Some(target.framebuffer), size_px, [0.0; 3]);
            gl.bind_texture(TEXTURE_2D, Some(self.shadow_map.texture));
            triangles += self.draw_mesh(self.city, self.buildings, lit);
            if makes(Mistake::PassSplit) {
                gl.flush();
            }
            gl.bind_texture(TEXTURE_2D, Some(own.foam));
            let time: &Uniforms<'_> = &[("u_time", &[moment.seconds])];
            triangles += self.draw_mesh(water, own.flood, &[lit, time].concat());
            if makes(Mistake::BusyWrite) {
                own.stir_foam(gl, moment.seconds);
            }
            triangles += self.draw_mesh(self.sky, self.screen, &[]);
            if !makes(Mistake::DepthStored) {
                self.drop_depth();
            }
            gl.bind_framebuffer(glow::FRAMEBUFFER, None);
            gl.disable(glow::DEPTH_TEST);
            if !makes(Mistake::NoClear) {
                gl.clear(glow::COLOR_BUFFER_BIT);
            }
            gl.bind_texture(TEXTURE_2D, Some(target.texture));
        }
        Ok(triangles + self.draw_mesh(own.vignette, self.screen, &[]))
    }
}
