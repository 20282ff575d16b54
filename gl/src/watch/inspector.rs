//! Gathers a few frames in a row, and hands them to the sampler.

use tilescope_sampler::model::ProgramInUse;
use tilescope_sampler::passes::{INSPECTED_FRAMES, Inspection, Presented, Step};
use tilescope_sampler::session;

use super::recorder::Recorder;
use crate::driver::Driver;

const MAX_WARNINGS: usize = 16;
const MAX_PROGRAMS: usize = 64;

#[derive(Default)]
pub struct Inspector {
    frames: Vec<Vec<Step>>,
    warnings: Vec<String>,
}

impl Inspector {
    /// Listening costs more than all the rest, so it is done in one frame.
    pub fn listens(&self) -> bool {
        self.frames.len() + 1 == INSPECTED_FRAMES
    }

    pub fn hear(&mut self, warnings: Vec<String>) {
        for warning in warnings {
            if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    /// Returns whether it has all its frames.
    pub fn add(&mut self, steps: Vec<Step>) -> bool {
        self.frames.push(steps);
        self.frames.len() == INSPECTED_FRAMES
    }

    pub fn submit(
        self,
        driver: &Driver,
        recorder: &Recorder,
        presented: Presented,
        [surface, number]: [u64; 2],
    ) {
        let programs = recorder.programs.values().filter(|it| it.name != 0).take(MAX_PROGRAMS);
        let programs = programs.map(|it| ProgramInUse {
            program: it.name,
            label: it.label.clone(),
            statistics: driver
                .context
                .with_shaders(it.name, |it| it.statistics.clone())
                .unwrap_or_default(),
        });
        let mut memory = driver.context.memory();
        for object in &mut memory.largest {
            let kinds = [("texture", glow::TEXTURE), ("buffer", glow::BUFFER)];
            let kind =
                kinds.iter().find(|it| it.0 == object.kind).map_or(glow::RENDERBUFFER, |it| it.1);
            object.label = driver.label(kind, object.name);
        }
        session::submit_inspection(Inspection {
            surface: surface as u32,
            last_frame_number: number,
            renderer: driver.features.renderer.clone(),
            has_multisampled_textures: driver.features.has_multisampled_textures,
            is_es_2: driver.features.is_es && !driver.features.is_version_3,
            presented,
            frames: self.frames,
            driver_warnings: self.warnings,
            memory,
            programs: programs.collect(),
        });
    }
}
