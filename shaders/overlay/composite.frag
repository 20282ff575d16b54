uniform sampler2D u_picture; // premultiplied, in gamma space
FRAGMENT_IN vec2 v_uv;

vec4 to_linear(vec4 gamma) {
    vec4 curve = pow((gamma + 0.055) / 1.055, vec4(2.4));
    return mix(gamma / 12.92, curve, step(0.04045, gamma));
}

void main() {
    vec4 color = TEXTURE(u_picture, v_uv);
#if SRGB_TARGET
    // The target blends in linear light. Converting what shows through as well keeps the panel as
    // dark over a bright scene as it is on any other target.
    color = to_linear(vec4(color.rgb, 1.0 - color.a));
    color.a = 1.0 - color.a;
#endif
#if OPAQUE
    color.a = 1.0;
#endif
    FRAGMENT_COLOR = color;
}
