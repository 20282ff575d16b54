//! Desktop GL forgets which subroutines were chosen whenever the program changes.

use super::context::Gl;

const STAGES: [u32; 5] = [
    glow::VERTEX_SHADER,
    glow::TESS_CONTROL_SHADER,
    glow::TESS_EVALUATION_SHADER,
    glow::GEOMETRY_SHADER,
    glow::FRAGMENT_SHADER,
];

/// The choices of each stage that has any. Without those, it allocates nothing.
#[derive(Default)]
pub(super) struct Subroutines(Vec<(u32, Vec<u32>)>);

impl Subroutines {
    pub fn read(gl: &Gl) -> Self {
        let (Some(describe), Some(get_choice)) = (gl.GetProgramStageiv, gl.GetUniformSubroutineuiv)
        else {
            return Self::default();
        };
        let current = gl.name(glow::CURRENT_PROGRAM);
        let pipeline = (gl.GetProgramPipelineiv.filter(|_| current == 0))
            .map(|get| (get, gl.name(glow::PROGRAM_PIPELINE_BINDING)))
            .filter(|(_, name)| *name != 0);
        // SAFETY: the context is current, and each call writes one value.
        let choices = |stage| unsafe {
            let (mut program, mut count) = (current as i32, 0);
            pipeline.inspect(|(get, name)| get(*name, stage, &mut program));
            // The second question is an error for a stage that the program lacks.
            for question in
                [glow::ACTIVE_SUBROUTINE_UNIFORMS, glow::ACTIVE_SUBROUTINE_UNIFORM_LOCATIONS]
            {
                (program != 0).then(|| describe(program as u32, stage, question, &mut count));
                (count > 0).then_some(())?;
            }
            let mut choices = vec![0; count as usize];
            (0..)
                .zip(&mut choices)
                .for_each(|(location, choice)| get_choice(stage, location, choice));
            Some((stage, choices))
        };
        Self(STAGES.into_iter().filter_map(choices).collect())
    }

    /// The host's program is in use again.
    pub fn write(&self, gl: &Gl) {
        for (stage, choices) in &self.0 {
            // SAFETY: the context is current, and the length is that of the list.
            gl.UniformSubroutinesuiv
                .inspect(|set| unsafe { set(*stage, choices.len() as i32, choices.as_ptr()) });
        }
    }
}
