@group(0) @binding(0) var picture: texture_2d<f32>; // premultiplied, in gamma space

struct Corner {
    @builtin(position) position: vec4f,
    @location(0) uv: vec2f,
}

// The viewport is the overlay's rectangle, so the quad fills it. Vertices 4n to 4n + 3 give the
// picture n quarter turns clockwise.
@vertex
fn corner(@builtin(vertex_index) index: u32) -> Corner {
    let position = vec2f(f32(index & 1u), f32((index >> 1u) & 1u)) * 2.0 - 1.0;
    var upright = position;
    if (index & 4u) != 0u {
        upright = vec2f(-upright.y, upright.x);
    }
    if (index & 8u) != 0u {
        upright = -upright;
    }
    return Corner(vec4f(position, 0.0, 1.0), 0.5 + vec2f(0.5, -0.5) * upright);
}

fn texel(uv: vec2f) -> vec4f {
    let size = textureDimensions(picture);
    return textureLoad(picture, min(vec2u(uv * vec2f(size)), size - 1u), 0);
}

@fragment
fn onto_gamma(in: Corner) -> @location(0) vec4f {
    return texel(in.uv);
}

// The target blends in linear light. Converting what shows through as well keeps the panel as dark
// over a bright scene as it is on any other target.
@fragment
fn onto_linear(in: Corner) -> @location(0) vec4f {
    let color = texel(in.uv);
    let gamma = vec4f(color.rgb, 1.0 - color.a);
    let curve = pow((gamma + 0.055) / 1.055, vec4f(2.4));
    let light = select(curve, gamma / 12.92, gamma < vec4f(0.04045));
    return vec4f(light.rgb, 1.0 - light.a);
}
