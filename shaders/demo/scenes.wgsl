// The demo's scenes for wgpu. They look like those in GLSL.

struct Frame {
    camera: mat4x4f, // both matrices give OpenGL's depth, from -1 to 1
    sun: mat4x4f,
    eye: vec3f,
    seconds: f32,
    to_sun: vec3f,
    pixel: vec2f, // the size of one, in clip space
}

@group(0) @binding(0) var<uniform> frame: Frame;
@group(1) @binding(0) var shadow_map: texture_depth_2d;
@group(1) @binding(1) var is_nearest: sampler_comparison;

const HORIZON = vec3f(0.80, 0.50, 0.44);

struct Vertex {
    @location(0) position: vec3f,
    @location(1) normal: vec3f,
    @location(2) color: vec4f, // alpha is how much it glows; below zero, the wall has windows
}

fn project(matrix: mat4x4f, position: vec3f) -> vec4f {
    let clip = matrix * vec4f(position, 1.0);
    return vec4f(clip.xy, 0.5 * (clip.z + clip.w), clip.w);
}

@vertex
fn shadow_vertex(in: Vertex) -> @builtin(position) vec4f {
    return project(frame.sun, in.position);
}

struct Wall {
    @builtin(position) clip: vec4f,
    @location(0) shade: vec4f, // the colour in shadow, and the haze
    @location(1) sunlight: vec3f,
    @location(2) shadow: vec3f,
    @location(3) window: vec3f, // the place on the grid of windows, and whether there are any
}

@vertex
fn city_vertex(in: Vertex) -> Wall {
    let sky = mix(vec3f(0.17, 0.18, 0.32), vec3f(0.30, 0.32, 0.52), in.normal.y)
        * (0.7 + 0.05 * min(in.position.y, 10.0));
    let haze = saturate((distance(in.position, frame.eye) - 30.0) / 110.0);
    let from_sun = project(frame.sun, in.position + 0.25 * in.normal);
    let has_windows = f32(in.color.a <= -0.5 && in.normal.y <= 0.5);
    return Wall(
        project(frame.camera, in.position),
        vec4f(in.color.rgb * (sky + max(in.color.a, 0.0)), haze),
        in.color.rgb * vec3f(1.25, 0.72, 0.42) * max(dot(in.normal, frame.to_sun), 0.0),
        vec3f(0.5 + vec2f(0.5, -0.5) * from_sun.xy, from_sun.z - 0.002),
        vec3f(1.6 * (in.position.x + in.position.z), 1.2 * in.position.y, has_windows),
    );
}

@fragment
fn city_fragment(in: Wall) -> @location(0) vec4f {
    let lit = textureSampleCompare(shadow_map, is_nearest, in.shadow.xy, in.shadow.z);
    let wall = in.shade.rgb + in.sunlight * lit;

    let pane = 1.0 - smoothstep(vec2f(0.24), vec2f(0.34), abs(fract(in.window.xy) - 0.5));
    let seed = fract(floor(in.window.xy) * vec2f(0.3183, 0.3679) + 0.17);
    let chance = fract(43.0 * seed.x * seed.y * (seed.x + seed.y + 3.0));
    let glass = select(0.55 * wall, vec3f(1.0, 0.55 + 0.3 * chance, 0.45), chance > 0.62);
    let color = mix(wall, glass, pane.x * pane.y * in.window.z);

    return vec4f(mix(color, HORIZON, in.shade.a * in.shade.a), 1.0);
}

struct Screen {
    @builtin(position) clip: vec4f,
    @location(0) position: vec2f,
}

@vertex
fn screen_vertex(in: Vertex) -> Screen {
    return Screen(vec4f(in.position.xy, 0.9999, 1.0), in.position.xy);
}

@fragment
fn sky_fragment(in: Screen) -> @location(0) vec4f {
    let low = mix(HORIZON, vec3f(0.42, 0.30, 0.50), smoothstep(0.56, 0.84, in.position.y));
    return vec4f(mix(low, vec3f(0.15, 0.16, 0.36), smoothstep(0.68, 1.1, in.position.y)), 1.0);
}

@fragment
fn fill_fragment(in: Screen) -> @location(0) vec4f {
    var point = 2.0 * in.position;
    for (var fold = 1.0; fold <= 6.0; fold += 1.0) {
        point += 0.7 / fold * sin(fold * point.yx + frame.seconds + vec2f(0.0, 1.6));
    }
    return vec4f(0.45 + 0.4 * cos(point.x + point.y + vec3f(0.0, 1.2, 2.4)), 1.0);
}

struct Speck {
    @builtin(position) clip: vec4f,
    @location(0) color: vec3f,
}

// The position is a corner of the triangle, and which triangle it is. Each follows a strange
// attractor for many steps, and covers about a pixel.
@vertex
fn dust_vertex(in: Vertex) -> Speck {
    var point = vec2f(in.position.z * 7.0, fract(in.position.z * 613.0) * 5.0);
    let sway = vec2f(-1.4 + 0.08 * sin(0.4 * frame.seconds), 1.6);
    for (var hop = 0; hop < 40; hop++) {
        point = sin(sway * point.yx) + vec2f(1.0, 0.7) * cos(vec2f(-1.4, 1.6) * point);
    }
    let corner = point * vec2f(0.4, 0.5) + 1.8 * frame.pixel * in.position.xy;
    return Speck(vec4f(corner, 0.5, 1.0), 0.65 + 0.35 * cos(point.x + vec3f(0.0, 2.0, 4.0)));
}

@fragment
fn dust_fragment(in: Speck) -> @location(0) vec4f {
    return vec4f(in.color, 1.0);
}
