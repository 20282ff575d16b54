//! The demo's geometry and cameras.

use glam::camera::rh::{proj::opengl, view};
use glam::{Mat4, Vec3, Vec4, vec3, vec4};

/// Position, normal, and colour with its glow; a negative glow asks for windows.
pub type Vertex = [f32; 10];

/// The distance from one street to the next.
pub const BLOCK: f32 = 9.0;
/// Blocks from the centre to the edge.
pub const RADIUS: i32 = 6;
pub const TO_SUN: Vec3 = vec3(0.72, 0.42, 0.55);

/// A number from 0 to 1 that depends only on its seed.
pub fn noise(seed: i32) -> f32 {
    let mixed = (seed as u32).wrapping_mul(0x9E37_79B9);
    ((mixed ^ mixed >> 15).wrapping_mul(0x85EB_CA6B) >> 8) as f32 / (1 << 24) as f32
}

/// Adds a box that stands on `foot`, top first and without its underside.
pub fn add_box(vertices: &mut Vec<Vertex>, foot: Vec3, size: Vec3, color: Vec4) {
    let centre = foot + Vec3::Y * size.y / 2.0;
    for normal in [Vec3::Y, Vec3::X, Vec3::NEG_X, Vec3::Z, Vec3::NEG_Z] {
        let across = vec3(normal.y, normal.z, normal.x);
        let up = normal.cross(across);
        for [u, v] in [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]]
        {
            let at = centre + (normal + across * u + up * v) * size / 2.0;
            let [red, green, blue, glow] = color.to_array();
            vertices.push([at.x, at.y, at.z, normal.x, normal.y, normal.z, red, green, blue, glow]);
        }
    }
}

pub fn buildings() -> Vec<Vertex> {
    const WALLS: [Vec3; 4] = [
        vec3(0.72, 0.70, 0.72),
        vec3(0.45, 0.58, 0.74),
        vec3(0.80, 0.62, 0.52),
        vec3(0.52, 0.52, 0.62),
    ];
    let mut vertices = Vec::new();
    for (column, row) in (-RADIUS..RADIUS).flat_map(|x| (-RADIUS..RADIUS).map(move |z| (x, z))) {
        let centre = vec3(column as f32 + 0.5, 0.0, row as f32 + 0.5) * BLOCK;
        let seed = (column * 131 + row) * 32;
        let is_park = noise(seed) < 0.1;
        let ground =
            if is_park { vec4(0.25, 0.50, 0.28, 0.0) } else { vec4(0.50, 0.50, 0.54, 0.0) };
        add_box(&mut vertices, centre, vec3(6.8, 0.15, 6.8), ground);
        for (lot, [x, z]) in (1..).zip([[-1.6, -1.6], [1.6, -1.6], [-1.6, 1.6], [1.6, 1.6]]) {
            let random = |index: i32| noise(seed + lot * 6 + index);
            let foot = centre + vec3(x, 0.0, z);
            if is_park {
                add_box(
                    &mut vertices,
                    foot,
                    vec3(1.2, 1.0 + random(0), 1.2),
                    vec4(0.18, 0.45, 0.24, 0.0),
                );
                continue;
            }
            let downtown = (-centre.length_squared() / 600.0).exp();
            let height = 1.7 + 3.0 * random(0) + 20.0 * downtown * random(1).powi(2);
            let size = vec3(2.2 + 0.7 * random(2), height, 2.2 + 0.7 * random(3));
            let wall = WALLS[(random(4) * 4.0) as usize % WALLS.len()];
            add_box(&mut vertices, foot, size, wall.extend(-1.0));
            if height > 9.0 {
                let (roof, beacon) = (foot + Vec3::Y * height, vec4(1.0, 0.25, 0.2, 1.0));
                add_box(&mut vertices, roof, vec3(1.4, 0.9, 1.4), wall.extend(0.0));
                add_box(&mut vertices, roof + Vec3::Y * 0.9, vec3(0.18, 1.2, 0.18), beacon);
            }
        }
    }
    // The ground is tiled because haze is worked out at the vertices.
    for (x, z) in (-7..7).flat_map(|x| (-7..7).map(move |z| (x as f32 + 0.5, z as f32 + 0.5))) {
        let (first, asphalt) = (vertices.len(), vec4(0.22, 0.22, 0.27, 0.0));
        add_box(&mut vertices, vec3(x, 0.0, z) * 24.0, vec3(24.0, 0.0, 24.0), asphalt);
        vertices.truncate(first + 6);
    }
    vertices
}

/// Triangles that the vertex shader scatters. Only the first three numbers of each vertex count.
pub fn dust() -> Vec<Vertex> {
    const TRIANGLES: i32 = 24_000;
    let corners =
        |index| [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]].map(|[x, y]| point(x, y, noise(index)));
    (0..TRIANGLES).flat_map(corners).collect()
}

/// A level square that floods the streets.
pub fn water() -> Vec<Vertex> {
    let mut vertices = Vec::new();
    add_box(&mut vertices, Vec3::Y * 0.4, vec3(336.0, 0.0, 336.0), Vec4::ZERO);
    vertices.truncate(6);
    vertices
}

/// One triangle that covers the screen.
pub fn screen() -> Vec<Vertex> {
    vec![point(-1.0, -1.0, 0.0), point(3.0, -1.0, 0.0), point(-1.0, 3.0, 0.0)]
}

fn point(x: f32, y: f32, z: f32) -> Vertex {
    [x, y, z, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
}

/// The eye, which circles the centre, and its view and projection.
pub fn camera(seconds: f32, aspect: f32) -> (Vec3, Mat4) {
    let angle = 1.7 + 0.05 * seconds;
    let eye = vec3(50.0 * angle.cos(), 25.0, 50.0 * angle.sin());
    let view = view::look_at_mat4(eye, vec3(0.0, 8.0, 0.0), Vec3::Y);
    (eye, opengl::perspective(0.85, aspect, 2.0, 300.0) * view)
}

pub fn sun() -> Mat4 {
    let view = view::look_at_mat4(TO_SUN * 100.0, Vec3::ZERO, Vec3::Y);
    opengl::orthographic(-80.0, 80.0, -42.0, 42.0, 1.0, 320.0) * view
}
