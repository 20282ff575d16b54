//! Tells a draw that fills its viewport from a brush stroke, by working out where its corners land.

#![allow(unsafe_code)]

use super::glsl::{Shader, Value};
use super::program::Program;
use crate::call::Shape;
use crate::driver::{Driver, Variable};

/// Matrices round, and no pixel's centre is this close to an edge.
const EDGE: f32 = 0.9999;

pub fn is_one_shape(shape: Shape, vertices: u64) -> bool {
    matches!(
        (shape.mode, vertices),
        (glow::TRIANGLES, 3 | 6) | (glow::TRIANGLE_STRIP | glow::TRIANGLE_FAN, 3 | 4)
    )
}

/// For a draw that [`is_one_shape`].
pub fn fills_viewport(driver: &Driver, program: &Program, shape: Shape, vertices: usize) -> bool {
    let glsl = program.vertex_glsl.as_deref().filter(|_| !program.may_keep_pixels);
    let Some(shader) = glsl.and_then(Shader::parse) else { return false };
    // Indices can only be trusted to pick a quad's corners from a buffer that has no others.
    let (first, count) = usize::try_from(shape.first).map_or((0, 4), |first| (first, vertices));
    let is_indexed = shape.first < 0;
    let point = |vertex: usize| {
        let input = |name: &str| {
            let is_it = |it: &&Variable| it.location >= 0 && it.name.to_bytes() == name.as_bytes();
            match (program.attributes.iter().find(is_it), program.uniforms.iter().find(is_it)) {
                (Some(it), _) if is_indexed && attribute(driver, it, 4, true).is_some() => None,
                (Some(it), _) => attribute(driver, it, vertex, is_indexed),
                (_, Some(it)) => value(it.kind, &driver.uniform_floats(program.name, it.location)),
                _ => (name == "gl_VertexID" && !is_indexed).then(|| Value::integer(vertex)),
            }
        };
        let [x, y, z, w] = shader.position(&input)?;
        (w == 1.0 && z.abs() <= 1.0).then_some([x, y])
    };
    let points = (first..first + count).map(point).collect::<Option<Vec<_>>>();
    count <= vertices && points.is_some_and(|it| spans(&it))
}

fn value(kind: u32, numbers: &[f32]) -> Option<Value> {
    match kind {
        glow::FLOAT => Some(Value::vector(&numbers[..1])),
        glow::FLOAT_VEC2..=glow::FLOAT_VEC4 => {
            Some(Value::vector(&numbers[..(kind - glow::FLOAT_VEC2) as usize + 2]))
        }
        glow::FLOAT_MAT2..=glow::FLOAT_MAT4 => {
            numbers.get(..((kind - glow::FLOAT_MAT2) as usize + 2).pow(2)).map(Value::matrix)
        }
        _ => None,
    }
}

fn attribute(
    driver: &Driver,
    variable: &Variable,
    vertex: usize,
    is_indexed: bool,
) -> Option<Value> {
    let index = variable.location as u32;
    let get = |parameter| driver.attribute(index, parameter);
    let size_bytes = 4 * get(glow::VERTEX_ATTRIB_ARRAY_SIZE) as usize;
    if get(glow::VERTEX_ATTRIB_ARRAY_ENABLED) == 0
        || get(glow::VERTEX_ATTRIB_ARRAY_TYPE) != glow::FLOAT
        || driver.features.has_uniform_blocks && get(glow::VERTEX_ATTRIB_ARRAY_DIVISOR) != 0
    {
        return None;
    }
    let stride = Some(get(glow::VERTEX_ATTRIB_ARRAY_STRIDE) as usize).filter(|it| *it > 0);
    let (pointer, offset) =
        (driver.attribute_pointer(index), vertex.checked_mul(stride.unwrap_or(size_bytes))?);
    let bytes = match get(glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING) {
        0 if is_indexed || pointer.is_null() => return None,
        // SAFETY: the app has given GL this very vertex to read in this call.
        0 => unsafe { std::slice::from_raw_parts(pointer.cast::<u8>().add(offset), size_bytes) }
            .to_vec(),
        buffer => driver.context.with_buffer(buffer, |it| {
            Some(
                it.small_data
                    .get(pointer.addr().checked_add(offset)?..)?
                    .get(..size_bytes)?
                    .to_vec(),
            )
        })??,
    };
    let mut numbers = [0.0, 0.0, 0.0, 1.0];
    numbers
        .iter_mut()
        .zip(bytes.as_chunks().0)
        .for_each(|(it, bytes)| *it = f32::from_ne_bytes(*bytes));
    value(variable.kind, &numbers)
}

fn spans(points: &[[f32; 2]]) -> bool {
    let mut corners = [[-EDGE, -EDGE], [EDGE, -EDGE], [-EDGE, EDGE], [EDGE, EDGE]].into_iter();
    match *points {
        [a, b, c] => corners.all(|[x, y]| {
            let side = |from: [f32; 2], to: [f32; 2]| {
                (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0])
            };
            let sides = [side(a, b), side(b, c), side(c, a)];
            sides.iter().all(|it| *it > 0.0) || sides.iter().all(|it| *it < 0.0)
        }),
        _ => corners.all(|[x, y]| points.iter().any(|it| it[0] / x >= 1.0 && it[1] / y >= 1.0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_shapes_that_reach_every_corner_span_the_viewport() {
        assert!(spans(&[[-1.0, -1.0], [3.0, -1.0], [-1.0, 3.0]]));
        assert!(spans(&[[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]));
        assert!(!spans(&[[-1.0, -1.0], [1.0, -1.0], [0.0, 1.0]]));
        assert!(!spans(&[[0.0, 0.0], [1.0, 0.0], [1.0, 1.0], [0.0, 1.0]]));
        assert!(!spans(&[[0.0; 2]; 3]));
    }
}
