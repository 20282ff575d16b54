//! Changes the state for one draw of a trial, and puts it back.

use super::plan::WhatIf;
use crate::driver::{Driver, Variable};
use crate::watch::program::Program;

/// What to put back.
pub enum Undo {
    Nothing,
    Viewport([f32; 4]),
    Blending,
    /// Each with its unit and its target.
    Textures(Vec<[u32; 3]>),
    Program(u32),
}

/// The app's vertex shader with a fragment shader of one colour.
struct Flat {
    name: u32,
    /// Each with its location in the app's program.
    uniforms: Vec<(Variable, i32)>,
}

#[derive(Default)]
pub struct Changer {
    /// Made for the one program that what-ifs are tried on. It is `Some(None)` if that failed.
    flat: Option<Option<Flat>>,
}

impl Changer {
    /// `None` if this draw cannot be changed so, and then nothing has been.
    pub fn apply(&mut self, what_if: WhatIf, driver: &Driver, program: &Program) -> Option<Undo> {
        Some(match what_if {
            WhatIf::TinyViewport => {
                let before = driver.viewport();
                driver.set_viewport([before[0], before[1], 1.0, 1.0]);
                Undo::Viewport(before)
            }
            WhatIf::NoBlending if driver.is_enabled(glow::BLEND) => {
                driver.set_blending(false);
                Undo::Blending
            }
            WhatIf::NoBlending => Undo::Nothing,
            // With none bound, drivers sample one black texel.
            WhatIf::TinyTextures => {
                let bound =
                    program.textures(driver).filter(|(_, _, name)| driver.is_texture(*name));
                let bound =
                    Vec::from_iter(bound.map(|(sampler, unit, name)| [unit, sampler.target, name]));
                bound.iter().for_each(|[unit, target, _]| {
                    driver.on_unit(*unit, || driver.bind_texture(*target, 0))
                });
                Undo::Textures(bound)
            }
            // Leaving a program that the app has deleted would destroy it.
            WhatIf::FlatFragmentShader
                if driver.program_value(program.name, glow::DELETE_STATUS) != 0 =>
            {
                return None;
            }
            WhatIf::FlatFragmentShader => {
                let flat = self.flat.get_or_insert_with(|| Flat::link(driver, program)).as_ref()?;
                driver.use_program(flat.name);
                driver.copy_block_bindings(program.name, flat.name);
                let copy = |(it, from): &(Variable, i32)| {
                    driver.copy_uniform(it.kind, (program.name, *from), it.location)
                };
                if !flat.uniforms.iter().all(copy) {
                    driver.use_program(program.name);
                    return None;
                }
                Undo::Program(program.name)
            }
        })
    }

    /// For a program that has been linked again, and at the end.
    pub fn delete_objects(&mut self, driver: &Driver) {
        self.flat.take().flatten().inspect(|flat| driver.delete_program(flat.name));
    }
}

impl Undo {
    pub fn apply(self, driver: &Driver) {
        match self {
            Self::Nothing => {}
            Self::Viewport(area) => driver.set_viewport(area),
            Self::Blending => driver.set_blending(true),
            Self::Textures(bound) => {
                bound.iter().for_each(|[unit, target, name]| {
                    driver.on_unit(*unit, || driver.bind_texture(*target, *name))
                });
            }
            Self::Program(name) => driver.use_program(name),
        }
    }
}

impl Flat {
    fn link(driver: &Driver, program: &Program) -> Option<Self> {
        let vertex = program.vertex_glsl.as_deref()?;
        let link = || driver.link([vertex, &flat_shader(vertex)], &program.attributes);
        // Drivers compile with arithmetic that a host's traps would stop.
        let name = tilescope_sampler::os::without_float_traps(link)?;
        let uniforms = driver.uniforms(name, |_| true).into_iter();
        let uniforms = uniforms.map(|it| (driver.uniform_location(program.name, &it.name), it));
        let uniforms = uniforms
            .filter(|(from, it)| *from >= 0 && it.location >= 0)
            .map(|(from, it)| (it, from));
        Some(Self { name, uniforms: uniforms.collect() })
    }
}

/// ES links only shaders of one version.
fn flat_shader(vertex: &str) -> String {
    let version =
        vertex.lines().map(str::trim).find(|it| it.starts_with("#version")).unwrap_or_default();
    format!("{version}\n{}", include_str!("flat.frag"))
}
