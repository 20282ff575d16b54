//! What a program takes in, as the driver describes it.

use std::sync::Arc;

use crate::driver::{Driver, Variable};
use crate::objects::{TEXTURE_BINDING_EXTERNAL, TEXTURE_EXTERNAL};

const SAMPLER_EXTERNAL: u32 = 0x8D66;

pub struct Sampler {
    location: i32,
    pub target: u32,
    binding: u32,
}

#[derive(Default)]
pub struct Program {
    pub name: u32,
    pub label: String,
    pub attributes: Vec<Variable>,
    pub uniforms: Vec<Variable>,
    pub samplers: Vec<Sampler>,
    pub blocks: u32,
    pub vertex_glsl: Option<Arc<str>>,
    pub may_keep_pixels: bool,
    /// Transform feedback, or images and buffers that it may write.
    pub has_side_effects: bool,
    /// It may read images other than through the samplers.
    pub has_unseen_reads: bool,
    texture_units: u32,
}

/// The texture target and the binding of a type of sampler that can read a render target.
fn sampled(kind: u32) -> Option<[u32; 2]> {
    use glow::*;
    Some(match kind {
        SAMPLER_2D | SAMPLER_2D_SHADOW | INT_SAMPLER_2D | UNSIGNED_INT_SAMPLER_2D => {
            [TEXTURE_2D, TEXTURE_BINDING_2D]
        }
        SAMPLER_3D | INT_SAMPLER_3D | UNSIGNED_INT_SAMPLER_3D => [TEXTURE_3D, TEXTURE_BINDING_3D],
        SAMPLER_CUBE | SAMPLER_CUBE_SHADOW | INT_SAMPLER_CUBE | UNSIGNED_INT_SAMPLER_CUBE => {
            [TEXTURE_CUBE_MAP, TEXTURE_BINDING_CUBE_MAP]
        }
        SAMPLER_2D_ARRAY
        | SAMPLER_2D_ARRAY_SHADOW
        | INT_SAMPLER_2D_ARRAY
        | UNSIGNED_INT_SAMPLER_2D_ARRAY => [TEXTURE_2D_ARRAY, TEXTURE_BINDING_2D_ARRAY],
        SAMPLER_2D_RECT
        | SAMPLER_2D_RECT_SHADOW
        | INT_SAMPLER_2D_RECT
        | UNSIGNED_INT_SAMPLER_2D_RECT => [TEXTURE_RECTANGLE, TEXTURE_BINDING_RECTANGLE],
        SAMPLER_2D_MULTISAMPLE..=UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE => {
            [TEXTURE_2D_MULTISAMPLE, TEXTURE_BINDING_2D_MULTISAMPLE]
        }
        SAMPLER_2D_MULTISAMPLE_ARRAY..=UNSIGNED_INT_SAMPLER_2D_MULTISAMPLE_ARRAY => {
            [TEXTURE_2D_MULTISAMPLE_ARRAY, TEXTURE_BINDING_2D_MULTISAMPLE_ARRAY]
        }
        SAMPLER_CUBE_MAP_ARRAY..=UNSIGNED_INT_SAMPLER_CUBE_MAP_ARRAY => {
            [TEXTURE_CUBE_MAP_ARRAY, TEXTURE_BINDING_CUBE_MAP_ARRAY]
        }
        SAMPLER_EXTERNAL => [TEXTURE_EXTERNAL, TEXTURE_BINDING_EXTERNAL],
        _ => return None,
    })
}

impl Program {
    /// `name` is the program in use. Nothing is known of the fixed functions or of a pipeline.
    pub fn describe(driver: &Driver, name: u32) -> Self {
        if name == 0 || driver.program_value(name, glow::LINK_STATUS) == 0 {
            return Self { has_unseen_reads: true, ..Self::default() };
        }
        let uniforms = driver.uniforms(name, |kind| sampled(kind).is_some());
        let sampler = |it: &Variable| {
            let [target, binding] = sampled(it.kind).filter(|_| it.location >= 0)?;
            Some(Sampler { location: it.location, target, binding })
        };
        let has = |kinds: std::ops::RangeInclusive<u32>| {
            uniforms.iter().any(|it| kinds.contains(&it.kind))
        };
        let has_images = has(glow::IMAGE_1D..=glow::UNSIGNED_INT_IMAGE_2D_MULTISAMPLE_ARRAY);
        let has_feedback = driver.features.is_version_3
            && driver.program_value(name, glow::TRANSFORM_FEEDBACK_VARYINGS) > 0;
        let has_counters =
            has(glow::UNSIGNED_INT_ATOMIC_COUNTER..=glow::UNSIGNED_INT_ATOMIC_COUNTER);
        Self {
            name,
            label: Some(driver.label(glow::PROGRAM, name))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| format!("program {name}")),
            attributes: driver.attributes(name),
            samplers: uniforms.iter().filter_map(sampler).collect(),
            blocks: driver.uniform_blocks(name),
            vertex_glsl: driver.context.with_shaders(name, |it| it.vertex_glsl.clone()).flatten(),
            may_keep_pixels: driver
                .context
                .with_shaders(name, |it| it.may_keep_pixels)
                .unwrap_or(true),
            has_side_effects: has_images
                || has_feedback
                || has_counters
                || driver.has_storage_blocks(name),
            has_unseen_reads: has_images,
            texture_units: driver.name(glow::MAX_COMBINED_TEXTURE_IMAGE_UNITS),
            uniforms,
        }
    }

    /// Each sampler, its unit, and the texture that is bound there.
    pub fn textures<'a>(
        &'a self,
        driver: &'a Driver,
    ) -> impl Iterator<Item = (&'a Sampler, u32, u32)> {
        self.samplers.iter().filter_map(|it| {
            let unit = driver.uniform_integers(self.name, it.location)[0] as u32;
            (unit < self.texture_units)
                .then(|| (it, unit, driver.on_unit(unit, || driver.name(it.binding))))
        })
    }

    /// The buffers that a draw takes vertices and uniforms from. 0 stands for none.
    pub fn buffers<'a>(&'a self, driver: &'a Driver) -> impl Iterator<Item = u32> {
        let indices = self.attributes.iter().filter_map(|it| u32::try_from(it.location).ok());
        let arrays =
            indices.filter(|it| driver.attribute(*it, glow::VERTEX_ATTRIB_ARRAY_ENABLED) != 0);
        let arrays =
            arrays.map(|it| driver.attribute(it, glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING));
        arrays.chain((0..self.blocks).map(|block| driver.block_buffer(self.name, block)))
    }
}
