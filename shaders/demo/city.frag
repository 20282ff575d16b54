uniform sampler2D u_shadows;
varying vec4 v_shade;
varying vec3 v_sunlight;
varying vec3 v_shadow;
varying vec3 v_window;

void main() {
    float nearest = dot(texture2D(u_shadows, v_shadow.xy).rg, vec2(1.0, 1.0 / 255.0));
    vec3 color = v_shade.rgb + v_sunlight * step(v_shadow.z, nearest + 0.002);

    vec2 pane = smoothstep(0.34, 0.24, abs(fract(v_window.xy) - 0.5));
    vec2 seed = fract(floor(v_window.xy) * vec2(0.3183, 0.3679) + 0.17);
    float chance = fract(43.0 * seed.x * seed.y * (seed.x + seed.y + 3.0));
    vec3 glass = chance > 0.62 ? vec3(1.0, 0.55 + 0.3 * chance, 0.45) : 0.55 * color;
    color = mix(color, glass, pane.x * pane.y * v_window.z);

    gl_FragColor = vec4(mix(color, vec3(0.80, 0.50, 0.44), v_shade.a * v_shade.a), 1.0);
}
