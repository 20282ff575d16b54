//! An app's vertex shader, and the driver's statistics for it.

#![no_main]

#[path = "../../../gl/src/watch/glsl.rs"]
mod glsl;

use std::hint::black_box;

use glsl::{Shader, Value};
use tilescope_sampler::model::ShaderStatistics;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let input = |name: &str| match name {
        "gl_VertexID" => Some(Value::integer(2)),
        "a" => Some(Value::vector(&[1.0, -1.0])),
        "v" => Some(Value::vector(&[1.0, -1.0, 0.0, 1.0])),
        "m" => Some(Value::matrix(&[0.5; 16])),
        _ => None,
    };
    black_box(Shader::parse(text).and_then(|shader| shader.position(&input)));
    if let Some(statistics) = ShaderStatistics::parse(text) {
        assert!(statistics.figures.values().all(|value| value.is_finite()));
        black_box(statistics.to_string());
    }
});
