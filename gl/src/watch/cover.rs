//! Tells a draw that fills its viewport from a brush stroke. Calls do not show where a vertex
//! lands, so it takes a shape with the viewport's own corners, and a shader that cannot move it.

#![allow(unsafe_code)]

use super::program::Program;
use crate::call::Shape;
use crate::driver::{Driver, Variable};

pub fn fills_viewport(driver: &Driver, program: &Program, shape: Shape, vertices: u64) -> bool {
    let is_one_shape = matches!(
        (shape.mode, vertices),
        (glow::TRIANGLES, 3 | 6) | (glow::TRIANGLE_STRIP | glow::TRIANGLE_FAN, 3 | 4)
    );
    let Some(glsl) = program.vertex_glsl.as_deref().filter(|_| is_one_shape && program.blocks == 0)
    else {
        return false;
    };
    let glsl = Statement::of(glsl);
    let mut uniforms = program.uniforms.iter().filter(|it| glsl.may_use(it));
    let is_neutral = |it: &Variable| {
        it.location >= 0
            && driver
                .uniform_floats(program.name, it.location)
                .iter()
                .all(|it| [0.0, 1.0].contains(it))
    };
    if !uniforms.all(is_neutral) {
        return false;
    }
    match Vec::from_iter(
        program.attributes.iter().filter(|it| it.location >= 0 && glsl.may_use(it)),
    )[..]
    {
        // Made from gl_VertexID, which is how the one large triangle is drawn.
        [] => vertices == 3,
        [position] => corners(driver, position.location as u32, shape, vertices as usize)
            .is_some_and(|it| spans(&it)),
        _ => false,
    }
}

/// The code that decides `gl_Position`, with no white space.
struct Statement(String);

impl Statement {
    /// Where the assignment uses a local variable, that is all of the shader's functions.
    fn of(glsl: &str) -> Self {
        let body = glsl.find('{').map_or(glsl, |start| &glsl[start..]);
        let assignments =
            Vec::from_iter(body.split("gl_Position").skip(1).filter_map(|it| it.split(';').next()));
        let declarations = &glsl[..glsl.len() - body.len()];
        let is_known = |word: &str| {
            word.starts_with("vec")
                || word.len() <= 4
                    && word.chars().all(|it| "xyzw".contains(it))
                    && words(body).filter(|it| *it == word).count() == 1
                || words(declarations).any(|it| it == word)
        };
        let code = match assignments[..] {
            [only] if words(only).all(is_known) => only,
            _ => body,
        };
        Self(code.split_whitespace().collect::<Vec<_>>().join(" ").replace(", ", ","))
    }

    /// Other than as the depth alone.
    fn may_use(&self, variable: &Variable) -> bool {
        let name = variable.name.to_string_lossy();
        let name = words(&name).next().unwrap_or_default();
        words(&self.0.replace(&format!(",{name},1"), "")).any(|it| it == name)
    }
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    let all = code.split(|it: char| !it.is_alphanumeric() && it != '_');
    all.filter(|it| it.starts_with(|first: char| !first.is_ascii_digit()))
}

/// The first two floats of each vertex.
fn corners(driver: &Driver, index: u32, shape: Shape, vertices: usize) -> Option<Vec<[f32; 2]>> {
    let get = |parameter| driver.attribute(index, parameter);
    let size = get(glow::VERTEX_ATTRIB_ARRAY_SIZE) as usize;
    if get(glow::VERTEX_ATTRIB_ARRAY_ENABLED) == 0
        || get(glow::VERTEX_ATTRIB_ARRAY_TYPE) != glow::FLOAT
        || size < 2
    {
        return None;
    }
    let stride = Some(get(glow::VERTEX_ATTRIB_ARRAY_STRIDE) as usize)
        .filter(|it| *it > 0)
        .unwrap_or(4 * size);
    let (pointer, first) = (driver.attribute_pointer(index), usize::try_from(shape.first).ok());
    let buffer = get(glow::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING);
    if buffer == 0 {
        let first = first.filter(|_| !pointer.is_null())?;
        // SAFETY: the app has given GL these very vertices to read in this call.
        let read = |it: usize| unsafe {
            pointer.byte_add(it * stride).cast::<[f32; 2]>().read_unaligned()
        };
        return Some((first..first + vertices).map(read).collect());
    }
    let data = driver.context.with_buffer(buffer, |it| it.small_data.clone())?;
    let read = |vertex: usize| {
        let bytes = data
            .get(pointer.addr().checked_add(vertex.checked_mul(stride)?)?..)?
            .first_chunk::<8>()?;
        Some([0, 1].map(|it| f32::from_ne_bytes(bytes.as_chunks().0[it])))
    };
    match first {
        Some(first) => (first..first + vertices).map(read).collect(),
        // Indices can only be trusted to pick a buffer's corners if it has no others.
        None => {
            (0..4).map(read).collect::<Option<_>>().filter(|_| read(4).is_none() && vertices > 3)
        }
    }
}

fn spans(points: &[[f32; 2]]) -> bool {
    let mut corners = [[-1.0, -1.0], [1.0, -1.0], [-1.0, 1.0], [1.0, 1.0f32]].into_iter();
    match *points {
        [a, b, c] => corners.all(|[x, y]| {
            let side = |from: [f32; 2], to: [f32; 2]| {
                (to[0] - from[0]) * (y - from[1]) - (to[1] - from[1]) * (x - from[0])
            };
            let sides = [side(a, b), side(b, c), side(c, a)];
            sides != [0.0; 3]
                && (sides.iter().all(|it| *it >= 0.0) || sides.iter().all(|it| *it <= 0.0))
        }),
        _ => corners.all(|corner| points.contains(&corner)),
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

    #[test]
    fn a_variable_counts_if_it_can_reach_the_position() {
        let uses = |body: &str, name: &std::ffi::CStr| {
            let glsl =
                format!("attribute vec2 p, uv; uniform float t, z; void main() {{ {body} }}");
            Statement::of(&glsl).may_use(&Variable { name: name.into(), kind: 0, location: 0 })
        };
        let plain = "v = uv + t; gl_Position = vec4(p.xy, z, 1.0);";
        assert_eq!(
            [c"p", c"uv", c"t", c"z"].map(|it| uses(plain, it)),
            [true, false, false, false]
        );
        assert!(uses("vec2 moved = p + t; gl_Position = vec4(moved, 0, 1);", c"t"));
        assert!(uses("vec2 x = p + t; gl_Position = vec4(x, 0, 1);", c"t"));
    }
}
